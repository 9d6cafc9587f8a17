// Cancelling a statement, and watching its progress.
#pragma once

#include <memory>
#include <optional>

namespace scoter {

/// Lets another thread follow and stop the calls that were given a copy of it.
class Control {
 public:
  Control();

  /// Makes those calls throw DuckDB's InterruptException, also such as haven't begun yet.
  void cancel() const;
  bool is_cancelled() const;

  /// How far the running statement has come, from 0 to 1, where that is known.
  std::optional<double> progress() const;

 private:
  friend class Controlled;
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace scoter
