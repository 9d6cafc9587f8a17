#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line assign_ranges_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& ranges = std::get<AssignRanges>(node.op);
  Line line{"Number the tasks", inputs[0]};
  if (!ranges.keys.empty())
    line.text = std::format("Cut into {} ranges of {}", ranges.count, show(ranges.keys, inputs[0]));
  line.names.insert(line.names.end(),
                    {ranges.keys.empty() ? "task" : show(ranges.keys, inputs[0]), "cut"});
  return line;
}

}  // namespace

Answers answers_of(const AssignRanges& op, const Node& node) {
  const Node& input = only_input(node);
  if (op.partition_keys > op.keys.size())
    throw duckdb::InvalidInputException("ranges have more keys of a partition than keys");
  Types types = input.types;
  types.insert(types.end(), 2, LogicalTypeId::INTEGER);
  return {
      .types = std::move(types),
      .lineage = same_or_new_column,
      .key_columns = columns_of(op.keys),
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = Missing(1),
      .distribution = same_distribution,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::rows_in_order,
      .empty = Empty::with_any_input,
      .line = assign_ranges_line,
  };
}

}  // namespace scoter
