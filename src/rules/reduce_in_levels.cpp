// Keeps one task from merging the states or top rows of more than `reduce_fan_in` tasks.
//
//   Aggregate (final)               Aggregate (final)
//     Gather 16 into 1       =>       Gather 4 into 1
//       Aggregate (partial)             Aggregate (merge)
//                                         Gather 16 into 4
//                                           Aggregate (partial)
#include "rules/rules.hpp"

namespace scoter {
namespace {

// The operator that does for some of the tasks what `node` does for all.
std::optional<Operator> merge_step(const Node& node, const Node& partial) {
  if (const auto* top = partial.as<TopN>(); top && top->partial && node.as<TopN>()) return *top;
  const auto* final = node.as<Aggregate>();
  // A merge step gives its groups first, so it must find them first too. Grouping sets put some
  // last.
  if (!final || final->step != Aggregate::Step::final ||
      final->groups != column_range(0, final->first_state)) {
    return std::nullopt;
  }
  Aggregate merge = *final;
  merge.step = Aggregate::Step::merge;
  return merge;
}

}  // namespace

Plan reduce_in_levels(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* gather = node->inputs.size() == 1 ? node->inputs[0]->as<Exchange>() : nullptr;
    if (!gather || gather->kind != Exchange::Kind::gather || gather->output_tasks != 1) return node;
    Plan below = node->inputs[0]->inputs[0];
    const auto merge = merge_step(*node, *below);
    if (!merge || !below->distribution.is_partitioned()) return node;

    const size_t fan_in = snapshot.reduce_fan_in;
    for (size_t tasks = snapshot.default_tasks(); tasks > fan_in;) {
      tasks = (tasks + fan_in - 1) / fan_in;
      below = make_node(*merge, {make_node(Exchange::gather(tasks), {below})}, below->rows);
    }
    return with_inputs(node, {with_inputs(node->inputs[0], {below})});
  });
}

}  // namespace scoter
