// Waiting for a call that nothing can cancel, such as connecting or resolving a name.
#pragma once

#include <future>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Interrupting only sets a flag, so whoever waits has to look at it this often.
constexpr std::chrono::milliseconds kCancelCheck{20};

/// Gives or throws the result, or else throws an interrupt once `is_cancelled`.
template <class Result>
Result await(const std::shared_future<Result>& result, const std::function<bool()>& is_cancelled) {
  while (result.wait_for(kCancelCheck) != std::future_status::ready) {
    if (is_cancelled()) throw duckdb::InterruptException();
  }
  return result.get();
}

/// Runs a call on a thread of its own. If nobody waits any longer, that thread is left to end by
/// itself, so the call must own all that it uses.
template <class Result>
class BackgroundCall {
 public:
  using Clock = std::chrono::steady_clock;

  template <std::invocable Call>
  explicit BackgroundCall(Call call) {
    std::packaged_task<Result()> task(std::move(call));
    result_ = task.get_future().share();
    thread_ = std::thread(std::move(task));
  }
  BackgroundCall(const BackgroundCall&) = delete;
  BackgroundCall& operator=(const BackgroundCall&) = delete;
  ~BackgroundCall() {
    if (ends_by(Clock::now())) {
      thread_.join();
    } else {
      thread_.detach();
    }
  }

  bool ends_by(Clock::time_point time) const {
    return result_.wait_until(time) == std::future_status::ready;
  }

  /// Gives or throws what the call did, or else throws an interrupt once `is_cancelled`.
  Result await(const std::function<bool()>& is_cancelled) const {
    return scoter::await(result_, is_cancelled);
  }

 private:
  std::shared_future<Result> result_;
  std::thread thread_;
};

template <std::invocable Call>
BackgroundCall(Call) -> BackgroundCall<std::invoke_result_t<Call>>;

/// Whether the connection's query was interrupted, by its user or by its timeout.
inline std::function<bool()> interruption_of(const ClientContext& context) {
  return [&context] { return context.interrupted.load(); };
}

}  // namespace scoter
