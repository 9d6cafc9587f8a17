#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line unnest_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& unnest = std::get<Unnest>(node.op);
  return {"Unnest " + show(unnest.expressions, inputs[0]),
          append(inputs[0], unnest.expressions, inputs[0])};
}

}  // namespace

Answers answers_of(const Unnest& op, const Node& node) {
  const Node& input = only_input(node);
  require_expressions(op.expressions);
  return {
      .types = with_types_of(input.types, op.expressions),
      .lineage = same_or_appended_column,
      .key_columns = {},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = Missing(1),
      .distribution = same_distribution,
      .takes_any_rows = true,
      .works_by_bytes = false,
      .determinism = Determinism::rows_in_order,
      .empty = Empty::with_any_input,
      .line = unnest_line,
  };
}

}  // namespace scoter
