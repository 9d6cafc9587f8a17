// Keeps one task from merging the states or top rows of more than `reduce_fan_in` tasks.
//
//   Aggregate (final)               Aggregate (final)
//     Gather 16 into 1       =>       Gather 4 into 1
//       Aggregate (partial)             Aggregate (merge)
//                                         Gather 16 into 4
//                                           Aggregate (partial)
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

bool merges(const Node& node, const Node& below) {
  const auto* top = below.as<TopN>();
  const auto* aggregate = node.as<Aggregate>();
  return (top && top->partial && node.as<TopN>()) ||
         (aggregate && aggregate->step == Aggregate::Step::final);
}

// A gather with a pin is some rule's own design.
bool is_free_gather(const Node& node) {
  const auto* exchange = node.as<Exchange>();
  return exchange && exchange->kind == Exchange::Kind::gather && exchange->merge_order.empty() &&
         !exchange->tasks.input && !exchange->tasks.output;
}

}  // namespace

Plan reduce_in_levels(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    if (node->inputs.size() != 1 || !is_free_gather(*node->inputs[0])) return node;
    const Plan partial = node->inputs[0]->inputs[0];
    if (!merges(*node, *partial) || !partial->distribution.is_partitioned()) return node;
    const size_t fan_in = snapshot.reduce_fan_in;
    Plan below = partial;
    size_t tasks = snapshot.tasks_for(pinned_tasks(*partial).value_or(snapshot.default_tasks()));
    while (tasks > fan_in) {
      tasks = ((tasks - 1) / fan_in) + 1;
      const Plan level = gather(below, {.output = tasks});
      below = node->as<TopN>() ? make_node(partial->op, {level}) : merge_step(node, level);
    }
    return with_inputs(node, {with_inputs(node->inputs[0], {below})});
  });
}

}  // namespace scoter
