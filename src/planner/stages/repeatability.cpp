#include "planner/stages/repeatability.hpp"

#include "plan/table.hpp"

namespace scoter {
namespace {

// Whether its result is exact, and the same for any order of its rows.
bool ignores_order(const Expr& expression) {
  constexpr std::array kExact{"count",   "count_star", "min",    "max",    "bool_and",
                              "bool_or", "bit_and",    "bit_or", "bit_xor"};
  constexpr std::array kSums{"sum", "sum_no_overflow", "avg"};
  const auto& call = expression->Cast<BoundAggregateExpression>();
  if (std::ranges::count(kExact, call.function.name) > 0) return true;
  return std::ranges::count(kSums, call.function.name) > 0 &&
         std::ranges::none_of(call.children, [](const auto& argument) {
           return argument->return_type.IsFloating();
         });
}

bool ignores_ties(const Expr& expression) {
  return expression->type == ExpressionType::WINDOW_RANK ||
         expression->type == ExpressionType::WINDOW_RANK_DENSE;
}

Repeats of_node(const Node& node, Repeats scans) {
  if (std::ranges::any_of(expressions_of(node.op), &Expression::IsVolatile))
    return Repeats::nothing;
  Repeats inputs = scans;
  for (const auto& input : node.inputs) inputs = std::min(inputs, of_node(*input, scans));
  const Repeats unordered = std::min(inputs, Repeats::rows);
  const auto unless = [&](bool differs) { return differs ? Repeats::nothing : unordered; };
  return std::visit(
      Cases{[&](const Scan& scan) { return scan.table->repeats() ? inputs : Repeats::nothing; },
            [&](const Project&) { return inputs; }, [&](const Filter&) { return inputs; },
            [&](const Unnest&) { return inputs; },
            [&](const Limit&) { return inputs == Repeats::order ? inputs : Repeats::nothing; },
            [&](const Read&) { return unordered; }, [&](const Union&) { return unordered; },
            [&](const Sort&) { return unordered; },
            // The rows that it may or may not let pass never reach an answer.
            [&](const KeyFilter&) { return unordered; },
            [&](const Join& join) {
              return unless(join.form == Join::Form::as_of || join.type == JoinType::SINGLE);
            },
            [&](const Aggregate& aggregate) {
              return unless(!std::ranges::all_of(aggregate.aggregates, ignores_order));
            },
            [&](const Window& window) {
              return unless(!std::ranges::all_of(window.expressions, ignores_ties));
            },
            [&](const RowWise& op) { return unless(op.name == "SAMPLE"); },
            [](const auto&) { return Repeats::nothing; }},
      node.op);
}

}  // namespace

Repeats what_repeats(const Stage& stage, bool keeps_insertion_order) {
  const bool may_keep_order = keeps_insertion_order && stage.output.hash_keys.empty();
  return of_node(*stage.fragment, may_keep_order ? Repeats::order : Repeats::rows);
}

}  // namespace scoter
