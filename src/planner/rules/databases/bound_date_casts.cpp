// Adds the range of timestamps that a condition on their date implies. A source can search an
// index for that, and needn't know DuckDB's time zone.
//
//   Filter made::DATE > d   =>   Filter made::DATE > d AND made >= (the start of the day after d)
//     Scan                         Scan
#include "planner/rules/built_in.hpp"
#include "planner/rules/databases/pushing.hpp"
#include "scoter/conditions.hpp"

namespace scoter {
namespace {

std::vector<Expr> implied_by(const Expression& condition, const Types& types,
                             ClientContext& context) {
  const auto test = as_test(condition);
  const auto column = test ? as_day_of_column(*test->subject) : std::nullopt;
  std::vector<Expr> all;
  if (!test || !column) return all;
  const auto add = [&](ExpressionType comparison, const Value& day) {
    std::ranges::copy(day_bounds(context, types, *column, comparison, day),
                      std::back_inserter(all));
  };
  for (const auto& [comparison, days] : test->comparisons) {
    if (comparison == ExpressionType::COMPARE_EQUAL) {
      add(ExpressionType::COMPARE_GREATERTHANOREQUALTO, std::ranges::min(days, std::less<>()));
      add(ExpressionType::COMPARE_LESSTHANOREQUALTO, std::ranges::max(days, std::less<>()));
    } else {
      add(comparison, days[0]);
    }
  }
  return all;
}

}  // namespace

Plan bound_date_casts(const Plan& plan, const Snapshot& snapshot) {
  Pushing pushing;
  return transform_up(plan, [&](const Plan& node) {
    const auto* filter = node->as<Filter>();
    if (!filter || !reads_a_source(node->inputs[0])) return node;
    Filter bounded = *filter;
    for (const Expr& condition : filter->predicates) {
      std::ranges::copy(implied_by(*condition, node->types, *snapshot.context),
                        std::back_inserter(bounded.predicates));
    }
    if (bounded.predicates.size() == filter->predicates.size() || !pushing.of(node->inputs[0]).scan)
      return node;
    return make_node(std::move(bounded), node->inputs, node->rows, node->head_reason);
  });
}

}  // namespace scoter
