#pragma once

#include <deque>
#include <future>

#include "execution/python/batches.hpp"
#include "execution/python/interpreter.hpp"

namespace scoter {

/// One thread's calls of some Python code. They run side by side on the cores that other threads
/// leave free, and their results come in order.
class Calls {
 public:
  struct Request {
    nlohmann::json header = nlohmann::json::object();
    arrow::RecordBatchVector batches;
  };

  /// Throws if this database may not run Python. The code must outlive this.
  Calls(ClientContext& context, const Code& code);
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;
  /// Stops those that still run.
  ~Calls();

  /// Takes the request, unless a result must be taken first. The `last` one for now needs no
  /// thread.
  bool try_start(Request& request, bool is_last);
  bool has_results() const { return !running_.empty(); }
  /// Waits for the oldest, and throws what the code has raised.
  Interpreter::Reply take();

 private:
  ClientContext& context_;
  const Code& code_;
  size_t threads_;
  std::atomic<bool> is_abandoned_ = false;
  std::deque<std::future<Interpreter::Reply>> running_;
};

}  // namespace scoter
