#include "planner/stages/pins.hpp"

#include "plan/recoding.hpp"
#include "planner/stages/task_counts.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

// 0 unless it is a scan or a shuffle by ranges.
size_t ranges_of(const Node& leaf) {
  const auto& keys = leaf.distribution.keys;
  if (keys.size() != 1 || (!is_boundary(leaf) && !leaf.as<Scan>())) return 0;
  const Recoding& recoding = keys[0].front().recoding;
  return has_bounds(recoding) ? recoding.back().bounds.size() + 1 : 0;
}

// Neither a query's own repartition nor the ranges of a window count. 0 without any.
size_t pin_of_a_rule(const Node& top, const Snapshot& snapshot, const Node* above) {
  for (const Pin& pin : pins_of(top, snapshot, above)) {
    if (pin.exchange().pinned_by != Exchange::kByRepartition &&
        (pin.is_above || ranges_of(*pin.node) == 0))
      return pin.tasks;
  }
  return 0;
}

// Sorted runs can't be dealt out.
bool clashes_with_ranges(const Node& above, const Snapshot& snapshot) {
  const auto* exchange = above.as<Exchange>();
  if (!exchange || !exchange->tasks.input || !exchange->merge_order.empty()) return false;
  return std::ranges::any_of(pins_of(*above.inputs[0], snapshot, nullptr), [&](const Pin& pin) {
    return ranges_of(*pin.node) > 0 && pin.tasks != snapshot.tasks_for(*exchange->tasks.input);
  });
}

bool has_rows_for(size_t tasks, const Node& node, const Snapshot& snapshot) {
  const bool lies_anywhere = node.distribution.kind == Distribution::Kind::arbitrary;
  if (const auto* scan = node.as<Scan>())
    return scan->partitioned && (!lies_anywhere || scan->table->likely_splits() >= tasks);
  if (!is_boundary(node) || node.distribution.is_replicated()) return false;
  if (const auto* shared = node.as<Shared>())
    return shared->is_scratch || !lies_anywhere || count_tasks(*node.inputs[0], snapshot) >= tasks;
  const auto* exchange = node.as<Exchange>();
  if (exchange && exchange->kind == Exchange::Kind::gather)
    return !lies_anywhere || count_tasks(*node.inputs[0], snapshot, &node) >= tasks;
  return !exchange || exchange->kind != Exchange::Kind::spread;
}

Plan dealt_out(const Plan& node) {
  if (!node->distribution.is_partitioned()) return node;
  if (node->as<Scan>() || node->as<Shared>())
    return make_node(Exchange{.kind = Exchange::Kind::split}, {node});
  if (node->as<Exchange>()) {
    auto split = std::make_shared<Node>(*node);
    std::get<Exchange>(split->op).kind = Exchange::Kind::split;
    return split;
  }
  auto inputs = node->inputs;
  std::ranges::transform(inputs, inputs.begin(), dealt_out);
  return with_inputs(node, std::move(inputs));
}

}  // namespace

size_t pin_over_fewer_ranges(const Plan& placed, const Snapshot& snapshot) {
  size_t most = 0;
  for_each_node(placed, [&](const Plan& above) {
    if (!is_boundary(*above)) return;
    const size_t tasks = pin_of_a_rule(*above->inputs[0], snapshot, above.get());
    for (const Node* leaf : nodes_of_stage(*above->inputs[0])) {
      const size_t ranges = ranges_of(*leaf);
      if (ranges > 0 && ranges < tasks) most = std::max(most, tasks);
    }
  });
  return most == 0 ? 0 : std::max(most, snapshot.default_tasks());
}

Plan fill_pinned_stages(const Plan& placed, const Snapshot& snapshot) {
  return transform_up(placed, [&](const Plan& above) {
    if (!is_boundary(*above) || above->inputs.size() != 1) return above;
    const Plan& top = above->inputs[0];
    if (clashes_with_ranges(*above, snapshot))
      return with_inputs(above, {make_node(Exchange{.kind = Exchange::Kind::split}, {top})});
    const size_t tasks = pin_of_a_rule(*top, snapshot, above.get());
    const auto fills = [&](const Node* leaf) { return has_rows_for(tasks, *leaf, snapshot); };
    if (tasks < 2 || std::ranges::any_of(nodes_of_stage(*top), fills)) return above;
    pinned_count(*top, snapshot, above.get());  // so that a clash names the rules' own exchanges
    return with_inputs(above, {dealt_out(top)});
  });
}

}  // namespace scoter
