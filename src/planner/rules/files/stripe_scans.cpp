// Files often lie in the order of time, and a filter or a join then keeps one stretch of them. If
// each task scanned a stretch, one would get all the work. So where nothing can see the order of a
// scan, tasks take its pieces in turn.
//
//   Join               Join
//     Scan a     =>      Scan a in stripes
//     b                  b
#include "planner/rules/built_in.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

bool hides_scan_order(const Node& node) {
  const auto* aggregate = node.as<Aggregate>();
  if (!aggregate) return node.as<Join>() != nullptr;
  return node.filtered && std::ranges::all_of(aggregate->aggregates,
                                              [](const Expr& call) { return hides_order(*call); });
}

Plan striped(const Plan& node, size_t tasks) {
  if (node->on_head()) return node;
  if (const auto* scan = node->as<Scan>(); scan && scan->partitioned) {
    const auto* files = scanned<LaidOutTable>(*node);
    const auto table = files ? files->in_stripes(tasks) : nullptr;
    if (!table) return node;
    return transform_up(node,
                        [&](const Plan&) { return make_node(Scan{table, true}, {}, node->rows); });
  }
  const auto* all = node->as<Union>();
  if (!node->as<Project>() && !node->as<Filter>() && (!all || all->ordered)) return node;
  auto inputs = node->inputs;
  for (Plan& input : inputs) input = striped(input, tasks);
  return with_inputs(node, std::move(inputs));
}

}  // namespace

Plan stripe_scans(const Plan& plan, const Snapshot& snapshot) {
  if (snapshot.default_tasks() < 2) return plan;
  return transform_up(plan, [&](const Plan& node) {
    if (node->on_head() || !hides_scan_order(*node)) return node;
    auto inputs = node->inputs;
    for (Plan& input : inputs) input = striped(input, snapshot.default_tasks());
    return with_inputs(node, std::move(inputs));
  });
}

}  // namespace scoter
