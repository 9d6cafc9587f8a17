// No task needs to give more rows than a limit and its offset take together. That also holds for
// the inputs of a union, and for sorted runs that are merged.
//
//   Limit 5 offset 2          Limit 5 offset 2
//     input            =>       Limit 7 (partial)
//                                 input
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

constexpr uint64_t kMostRows = uint64_t{1} << 62U;  // the largest limit that DuckDB takes

Plan limit_each_task(const Plan& node, uint64_t rows) {
  if (node->distribution.is_partitioned()) {
    return make_node(Limit{.limit = rows, .partial = true}, {node});
  }
  const auto* exchange = node->as<Exchange>();
  const bool gathers = exchange && exchange->kind == Exchange::Kind::gather;
  if (!gathers && !node->as<Project>() && !node->as<Union>()) return node;
  auto inputs = node->inputs;
  for (auto& input : inputs) input = limit_each_task(input, rows);
  return with_inputs(node, std::move(inputs));
}

}  // namespace

Plan split_limit(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* limit = node->as<Limit>();
    if (!limit || limit->partial || !limit->limit) return node;
    const uint64_t rows = *limit->limit + limit->offset;
    return rows < kMostRows ? with_inputs(node, {limit_each_task(node->inputs[0], rows)}) : node;
  });
}

}  // namespace scoter
