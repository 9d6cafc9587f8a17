#pragma once

#include "cluster/coordinator.hpp"

namespace scoter {

/// The user's own parts of the planner, as they were at one moment.
struct Additions {
  std::vector<NamedRule> rules;
  Operators operators;
};

/// What a connection shares with those that run its frames. Any thread may use it.
class SessionState {
 public:
  Rules& rules() { return rules_; }
  Discovery& discovery() { return discovery_; }

  void change_operators(const std::function<void(Operators&)>& change) {
    const std::scoped_lock lock(mutex_);
    change(operators_);
  }
  std::shared_ptr<const Additions> additions() const {
    const std::scoped_lock lock(mutex_);
    return std::make_shared<Additions>(rules_.list(), operators_);
  }

  /// The rows of `scoter_tasks()`.
  std::vector<AttemptRecord> last_attempts() const {
    const std::scoped_lock lock(mutex_);
    return last_attempts_;
  }
  void set_last_attempts(std::vector<AttemptRecord> attempts) {
    const std::scoped_lock lock(mutex_);
    last_attempts_ = std::move(attempts);
  }

 private:
  Rules rules_;
  Discovery discovery_;
  mutable std::mutex mutex_;
  Operators operators_;
  std::vector<AttemptRecord> last_attempts_;
};

}  // namespace scoter
