#pragma once

#include "cluster/coordinator.hpp"

namespace scoter {

/// The user's own parts of the planner, as they were at one moment.
struct Additions {
  std::vector<NamedRule> rules;
  Operators operators;
};

/// The rows of `scoter_tasks()` and `scoter_remote_queries()`.
struct History {
  std::vector<AttemptRecord> attempts;
  std::vector<RemoteRecord> remote_queries;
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

  History last_statement() const {
    const std::scoped_lock lock(mutex_);
    return last_statement_;
  }
  void set_last_statement(History history) {
    const std::scoped_lock lock(mutex_);
    last_statement_ = std::move(history);
  }

 private:
  Rules rules_;
  Discovery discovery_;
  mutable std::mutex mutex_;
  Operators operators_;
  History last_statement_;
};

}  // namespace scoter
