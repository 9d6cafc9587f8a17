#include "base/text.hpp"
#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line append_row_line(const Node&, const std::vector<Names>& inputs) {
  Names names = inputs[0];
  names.insert(names.end(), inputs[1].begin(), inputs[1].end());
  return {"Append " + join(inputs[1], ", "), std::move(names)};
}

}  // namespace

Answers answers_of(const AppendRow& /*op*/, const Node& node) {
  require_inputs(node, 2);
  const Node& input = *node.inputs[0];
  Types types = input.types;
  types.insert(types.end(), node.inputs[1]->types.begin(), node.inputs[1]->types.end());
  return {
      .types = std::move(types),
      .lineage = same_or_new_column,
      .key_columns = {},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = second_beside_first(node),
      .distribution = same_distribution,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::rows_in_order,
      .empty = Empty::with_left,
      .line = append_row_line,
  };
}

}  // namespace scoter
