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
      case Fault::lost_input: {
        // Each costs a worker once the head has asked, unless the pages are a persisted frame's.
        const unsigned earlier = lost_inputs_[{id.stage, id.task}]++;
        if (earlier >= kMostLostInputs) return std::nullopt;
        return Next{kTimeToAsk * (1 + (earlier * earlier / 10.0))};
      }
      case Fault::memory:
        return was_alone ? std::nullopt : std::optional(Next{.alone = true});
      case Fault::transient: {
        const unsigned earlier = transient_[{id.stage, id.task}]++;
        if (earlier >= kMostTransientFaults) return std::nullopt;
        // Random, so that tasks which failed together don't come back together.
        if (!random_) random_ = std::make_unique<duckdb::RandomEngine>();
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
  // These wait about twenty.
  static constexpr unsigned kMostLostInputs = 30;
  static constexpr double kTimeToAsk = 0.02;

  std::map<TaskId, unsigned> transient_;
  std::map<TaskId, unsigned> lost_inputs_;
  std::set<TaskId> crashed_;
  std::unique_ptr<duckdb::RandomEngine> random_;
};

}  // namespace scoter
