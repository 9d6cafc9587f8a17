#include "base/timeout.hpp"

#include "base/clock.hpp"

namespace scoter {
namespace {

using Clock = std::chrono::steady_clock;

duckdb::ErrorData timeout_error() {
  return {duckdb::ExceptionType::INTERRUPT,
          std::format("The query ran longer than {}", kTimeoutSetting)};
}

class Alarm {
 public:
  Alarm(ClientContext& context, Clock::time_point time)
      : thread_([this, &context, time](const std::stop_token& stop) {
          if (!next_beat(stop, std::chrono::ceil<std::chrono::milliseconds>(time - Clock::now())))
            return;
          has_rung_ = true;
          context.Interrupt();
        }) {}

  /// Gives whether it has rung.
  bool switch_off() {
    thread_ = {};
    return has_rung_;
  }

 private:
  bool has_rung_ = false;
  std::jthread thread_;
};

struct Timing final : duckdb::ClientContextState {
  static Timing& of(ClientContext& context) {
    return *context.registered_state->GetOrCreate<Timing>("scoter_timeout");
  }

  void QueryBegin(ClientContext&) override {
    start = Clock::now();
    deadline.reset();
  }

  using ClientContextState::QueryEnd;
  void QueryEnd(ClientContext&, duckdb::optional_ptr<duckdb::ErrorData> error) override {
    alarm.reset();
    // Any alarm may ring first, and any thread be the first to hear it. So the clock decides.
    const bool is_late = deadline && Clock::now() >= *deadline;
    if (is_late && error && error->Type() == duckdb::ExceptionType::INTERRUPT)
      *error = timeout_error();
  }

  Clock::time_point start = Clock::now();
  std::optional<Clock::time_point> deadline;
  std::mutex mutex;  // of the threads that set the deadline
  std::optional<Alarm> alarm;
};

// Preparing a statement plans it without a beginning or an end.
bool is_running(ClientContext& context) {
  return context.transaction.HasActiveTransaction() &&
         context.transaction.GetActiveQuery() != duckdb::MAXIMUM_QUERY_ID;
}

std::optional<Clock::time_point> deadline_of(ClientContext& context) {
  Value value;
  if (!context.TryGetCurrentSetting(kTimeoutSetting, value) || value.IsNull()) return std::nullopt;
  const std::chrono::seconds allowed(value.GetValue<int64_t>());
  if (allowed.count() == 0) return std::nullopt;
  if (!is_running(context)) return Clock::now() + allowed;
  Timing& timing = Timing::of(context);
  const std::scoped_lock lock(timing.mutex);
  timing.deadline = timing.start + allowed;
  return timing.deadline;
}

}  // namespace

void within_timeout(ClientContext& context, const std::function<void()>& step) {
  const auto deadline = deadline_of(context);
  if (!deadline) {
    step();
    return;
  }
  Alarm alarm(context, *deadline);
  try {
    step();
  } catch (const std::exception&) {
    if (!alarm.switch_off()) throw;
  }
  if (alarm.switch_off()) timeout_error().Throw();
}

void watch_timeout(ClientContext& context) {
  const auto deadline = deadline_of(context);
  if (deadline && is_running(context)) Timing::of(context).alarm.emplace(context, *deadline);
}

}  // namespace scoter
