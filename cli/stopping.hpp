#pragma once

#include <atomic>
#include <csignal>
#include <thread>

#include "scoter/duckdb.hpp"

namespace scoter::cli {

/// Turns Ctrl-C and SIGTERM into an interrupt, so that a statement can undo what it has begun. A
/// second one ends the process at once.
class Stopping {
 public:
  /// Before any other thread starts.
  Stopping();

  /// Interrupts the connection from the first signal on, for as long as the result lives.
  [[nodiscard]] std::jthread watch(duckdb::Connection& connection);

  /// While it holds, there is nothing to undo, and the first signal ends the process too.
  void set_idle(bool is_idle) { is_idle_ = is_idle; }

  bool is_asked() const { return caught_ != 0; }
  /// Ends the process as the signal would have, if one came.
  void obey() const;

 private:
  sigset_t signals_{};
  std::atomic<int> caught_ = 0;
  std::atomic<bool> is_idle_ = false;
};

}  // namespace scoter::cli
