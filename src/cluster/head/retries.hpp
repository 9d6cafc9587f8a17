#pragma once

#include <duckdb/common/random_engine.hpp>

#include "cluster/head/task_graph.hpp"

namespace scoter {

/// Decides whether a task that failed gets another attempt, and when.
class Retries {
 public:
  struct Next {
    double delay_seconds = 0;
    bool alone = false;
  };

  /// Nothing if the error is the query's.
  std::optional<Next> after(const AttemptId& id, bool was_alone, Fault fault) {
    switch (fault) {
      case Fault::lost_input:  // each costs a worker once the head has asked, so they are few
        return Next{kTimeToAsk};
      case Fault::memory:
        return was_alone ? std::nullopt : std::optional(Next{.alone = true});
      case Fault::transient: {
        const unsigned earlier = transient_[{id.stage, id.task}]++;
        if (earlier >= kMostTransientFaults) return std::nullopt;
        // Random, so that tasks which failed together don't come back together.
        if (!random_) random_.emplace();
        return Next{kFirstDelay * (1U << earlier) * random_->NextRandom(0.5, 1.5)};
      }
      default:
        return std::nullopt;
    }
  }

  /// A worker has ended or frozen with this attempt. Gives whether the task may try another. The
  /// worker of a first attempt may have been gone before, but that of a later one has just
  /// answered.
  bool may_follow_a_crash(const AttemptId& id) {
    return crashed_.insert({id.stage, id.task}).second;
  }

 private:
  // Together they wait about six seconds, besides httpfs's own retries of each request.
  static constexpr unsigned kMostTransientFaults = 5;
  static constexpr double kFirstDelay = 0.2;
  static constexpr double kTimeToAsk = 0.02;

  std::map<TaskId, unsigned> transient_;
  std::set<TaskId> crashed_;
  std::optional<duckdb::RandomEngine> random_;
};

}  // namespace scoter
