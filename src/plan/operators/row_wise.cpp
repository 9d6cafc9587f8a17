#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line row_wise_line(const Node& node, const std::vector<Names>&) {
  const auto& op = std::get<RowWise>(node.op);
  return {"DuckDB " + op.name, numbered(node.types.size())};
}

}  // namespace

Answers answers_of(const RowWise& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = op.types,
      .lineage = unknown_column,
      .key_columns = {},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = order_in_parts(node),
      .missing = Missing(1),
      .distribution = keys_follow_columns,
      .takes_any_rows = false,
      .works_by_bytes = false,
      .determinism = op.name == "SAMPLE" ? Determinism::none : Determinism::rows,
      .empty = Empty::with_any_input,
      .line = row_wise_line,
  };
}

}  // namespace scoter
