// The hash table of a broadcast is the same in every task of a stage, so a worker builds it once.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

struct KeptJoin;

/// Those that one worker has built for one stage. Any thread may use it.
class KeptJoins {
 public:
  /// One task's part in them. It must outlive the task's plan.
  struct Use {
    std::map<size_t, std::shared_ptr<KeptJoin>> joins;
  };

  /// Makes each of `joins` in `plan` probe the table that an earlier task kept, or else build one
  /// that can be kept. All tasks must list their joins in the same order.
  void lend(OwnedOperator& plan, std::span<duckdb::LogicalComparisonJoin* const> joins, Use& use);

  /// Takes the tables of a task that has finished.
  void keep(const Use& use);

 private:
  std::mutex mutex_;
  std::map<size_t, std::shared_ptr<KeptJoin>> joins_;
};

}  // namespace scoter
