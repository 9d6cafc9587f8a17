// A window over all rows gives each of them the same value.
//
//   Window sum(x) OVER ()        Append
//     input                =>      Shared (input)
//                                  Aggregate sum(x) (Shared input)
#include "planner/rules/ranges/ranges.hpp"

namespace scoter {
namespace {

bool is_total(const Expression& function) {
  const auto& own = function.Cast<WindowCall>();
  return own.aggregate && own.aggregate->CanAggregate() && own.partitions.empty() &&
         own.orders.empty() && sees_all(own);
}

}  // namespace

Plan append_totals(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* window = unplaced<Window>(node);
    if (!window || !is_large(node->inputs[0]->bytes(), kLeastRangedTasks, snapshot)) return node;
    const size_t width = node->inputs[0]->types.size();
    const auto count = static_cast<size_t>(
        std::ranges::count_if(window->expressions, [](const Expr& own) { return is_total(*own); }));
    if (count == 0) return node;
    Aggregate totals;
    Window others;
    Columns output = column_range(0, width);
    for (const Expr& function : window->expressions) {
      if (is_total(*function)) {
        output.push_back(width + totals.aggregates.size());
        totals.aggregates.push_back(as_aggregate(*function));
      } else {
        output.push_back(width + count + others.expressions.size());
        others.expressions.push_back(function);
      }
    }
    const Plan rows = scratch(node->inputs[0]);
    Plan all = make_node(AppendRow{}, {rows, broadcast(make_node(std::move(totals), {rows}))});
    if (!others.expressions.empty()) all = make_node(std::move(others), {all});
    return select(all, output);
  });
}

}  // namespace scoter
