#include "plan/operators/usual_answers.hpp"
#include "plan/quantiles.hpp"

namespace scoter {
namespace {

Lineage pick_quantiles_lineage(const Node& node, size_t column) {
  return column + 1 < node.types.size() ? same_column(node, column) : Lineage();
}

Line pick_quantiles_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& call = *std::get<PickQuantiles>(node.op).of.aggregates[0];
  Names names = inputs[0];
  names.resize(node.types.size());
  names.back() = call.Cast<BoundAggregateExpression>().function.name;
  return {"Pick " + names.back(), std::move(names)};
}

}  // namespace

Answers answers_of(const PickQuantiles& op, const Node& node) {
  const Node& input = only_input(node);
  require_expressions(op.of.aggregates, duckdb::ExpressionClass::BOUND_AGGREGATE);
  if (op.of.aggregates.size() != 1 || input.types.size() < 3 ||
      fractions_of(*op.of.aggregates[0]).empty())
    throw duckdb::InvalidInputException("quantiles don't fit their values");
  Types groups = input.types;
  groups.resize(groups.size() - 3);
  return {
      .types = with_types_of(std::move(groups), op.of.aggregates),
      .lineage = pick_quantiles_lineage,
      .key_columns = {},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = Missing(1),
      .distribution = keys_follow_columns,
      .takes_any_rows = true,
      .works_by_bytes = true,
      .determinism = Determinism::rows_in_order,
      .empty = Empty::with_any_input,
      .line = pick_quantiles_line,
  };
}

}  // namespace scoter
