#pragma once

#include <duckdb/common/random_engine.hpp>

#include "cluster/protocol/worker.hpp"

namespace scoter {

/// Decides whether a task that failed gets another attempt, and when.
class Retries {
 public:
  struct Next {
    std::chrono::milliseconds delay{0};
    bool alone = false;
  };

  /// Nothing if the error is the query's.
  std::optional<Next> after(const TaskOrder& order, Fault fault) {
    switch (fault) {
      case Fault::lost_input:  // each costs a worker, so there can't be many
        return Next{};
      case Fault::memory:
        return order.alone ? std::nullopt : std::optional(Next{.alone = true});
      case Fault::transient: {
        const unsigned earlier = transient_[{order.id.stage, order.id.task}]++;
        if (earlier >= kMostTransientFaults) return std::nullopt;
        // Random, so that tasks which failed together don't come back together.
        return Next{std::chrono::duration_cast<std::chrono::milliseconds>(
            kFirstDelay * (1U << earlier) * random_.NextRandom(0.5, 1.5))};
      }
      default:
        return std::nullopt;
    }
  }

  /// Whether the task may try another worker, after this one ended or froze under it.
  bool may_follow_a_crash(const AttemptId& id) {
    return crashed_.emplace(id.stage, id.task).second;
  }

 private:
  // Together they wait about six seconds, besides httpfs's own retries of each request.
  static constexpr unsigned kMostTransientFaults = 5;
  static constexpr std::chrono::milliseconds kFirstDelay{200};

  std::map<std::pair<size_t, size_t>, unsigned> transient_;
  std::set<std::pair<size_t, size_t>> crashed_;
  duckdb::RandomEngine random_;
};

}  // namespace scoter
