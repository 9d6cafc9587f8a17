#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Lineage custom_lineage(const Node& node, size_t column) {
  return contains(std::get<Custom>(node.op).unchanged, column) ? same_column(node, column)
                                                               : Lineage();
}

Line custom_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& custom = std::get<Custom>(node.op);
  Line line{"Custom " + custom.name, numbered(custom.types.size())};
  for (const size_t column : custom.unchanged) line.names[column] = inputs[0][column];
  return line;
}

}  // namespace

Answers answers_of(const Custom& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = op.types,
      .lineage = custom_lineage,
      .key_columns = op.unchanged,
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = Missing(1),
      .distribution = keys_follow_columns,
      .takes_any_rows = false,
      .works_by_bytes = false,
      .determinism = Determinism::none,
      .empty = Empty::never,
      .line = custom_line,
  };
}

}  // namespace scoter
