#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Lineage custom_lineage(const Node& node, size_t column) {
  return contains(std::get<Custom>(node.op).unchanged, column) ? same_column(node, column)
                                                               : Lineage();
}

Line custom_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& custom = std::get<Custom>(node.op);
  Line line{"Custom " + custom.name, numbered(custom.types.size())};
  if (const auto& keys = custom.partitioned_by)
    line.text += keys->empty() ? " over all rows" : " by " + show(*keys, inputs[0]);
  if (!custom.sorted_by.empty()) line.text += " sorted by " + show(custom.sorted_by, inputs[0]);
  for (const size_t column : custom.unchanged) line.names[column] = inputs[0][column];
  return line;
}

}  // namespace

Answers answers_of(const Custom& op, const Node& node) {
  const Node& input = only_input(node);
  Columns keys = columns_of(op.sorted_by);
  std::ranges::copy(op.unchanged, std::back_inserter(keys));
  std::ranges::copy(op.partitioned_by.value_or(Columns()), std::back_inserter(keys));
  const Missing missing =
      op.partitioned_by ? equal_rows_meet(node, *op.partitioned_by) : Missing(1);
  const bool is_shuffled = missing[0].value_or(Exchange()).kind == Exchange::Kind::shuffle;
  return {
      .types = op.types,
      .lineage = custom_lineage,
      .key_columns = std::move(keys),
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order =
          op.keeps_order && op.sorted_by.empty() && !is_shuffled ? input.order : RowOrder::none,
      .missing = missing,
      .distribution = keys_follow_columns,
      .takes_any_rows = false,
      .works_by_bytes = false,
      .determinism = op.repeats ? Determinism::rows : Determinism::none,
      .empty = Empty::never,
      .line = custom_line,
  };
}

}  // namespace scoter
