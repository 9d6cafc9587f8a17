#include "plan/operators/usual_answers.hpp"
#include "plan/window_pieces.hpp"

namespace scoter {
namespace {

Lineage carry_lineage(const Node& node, size_t column) {
  const auto& carry = std::get<Carry>(node.op);
  if (column < carry.width) return same_column(node, column);
  return {.maker = {carry.functions[column - carry.width].get(), 0}};
}

Line carry_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& carry = std::get<Carry>(node.op);
  Names names = inputs[0];
  names.resize(carry.width);
  return {"Carry across ranges " + show(carry.functions, inputs[0]),
          append(std::move(names), carry.functions, inputs[0])};
}

}  // namespace

Answers answers_of(const Carry& op, const Node& node) {
  require_inputs(node, 2);
  require_expressions(op.functions, duckdb::ExpressionClass::BOUND_WINDOW);
  const Node& input = *node.inputs[0];
  const size_t columns = PieceColumns::kCount + op.functions.size();
  if (input.types.size() < op.width + columns || node.inputs[1]->types.size() != columns)
    throw duckdb::InvalidInputException("a carry doesn't fit its pieces");
  Types own = input.types;
  own.resize(op.width);
  return {
      .types = with_types_of(std::move(own), op.functions),
      .lineage = carry_lineage,
      .key_columns = {},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = second_beside_first(node),
      .distribution = anywhere,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::rows_in_order,
      .empty = Empty::with_left,
      .line = carry_line,
  };
}

}  // namespace scoter
