#pragma once

#include "execution/lower/join_tuning.hpp"
#include "execution/splitters.hpp"
#include "plugins/registry.hpp"
#include "scoter/plan.hpp"
#include "scoter/table.hpp"

namespace scoter {

/// DuckDB's original plan, taken apart so that Head nodes can be put back into a new one.
class HeadOperators {
 public:
  HeadOperators() = default;
  /// Keeps whole the subtrees that Head nodes of `fragments` stand for.
  HeadOperators(OwnedOperator root, const std::vector<Plan>& fragments);

  OwnedOperator take(size_t number);

 private:
  std::map<size_t, OwnedOperator> operators_;
};

struct Lowering {
  duckdb::Binder& binder;  // gives table indexes
  const Registry& registry;
  std::shared_ptr<Meter> meter;
  /// Makes the operator for a Read node, with the given table index.
  std::function<OwnedOperator(const Read&, idx_t)> read;
  HeadOperators head;
  /// Gets the file or folder that each Write is going to make.
  std::vector<std::string> staged;
  /// What a key filter goes by, which must outlive the plan.
  std::function<const FilterKeys&(const KeyFilter&)> keys;
  BroadcastKeys broadcast_keys;  // null unless the task may look at them
  size_t task = 0;
  double position = 0;  // of the task among those of its stage, from 0 to 1
  /// By the stage that was sampled. They must outlive the plan.
  const std::map<size_t, std::vector<Splitter>>* splitters = nullptr;
  /// Gets the joins whose right side is the same in every task. The others are null, so that each
  /// has its place also in a task that has swapped the sides of one.
  std::vector<duckdb::LogicalComparisonJoin*> broadcast_joins;
};

/// Builds DuckDB's operators for a fragment, with their join and top-N filters connected.
OwnedOperator lower(const Plan& fragment, Lowering& lowering);
/// Makes a lowered plan ready to run as a statement, without DuckDB's optimizers.
OwnedOperator as_optimized(OwnedOperator plan);

}  // namespace scoter
