#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line key_filter_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& filter = std::get<KeyFilter>(node.op);
  return {std::format("Filter {} by the keys of stage {}", inputs[0][filter.column], filter.stage),
          inputs[0]};
}

}  // namespace

Answers answers_of(const KeyFilter& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = input.types,
      .lineage = filterable_column,
      .key_columns = {op.column},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = Missing(1),
      .distribution = same_distribution,
      .takes_any_rows = true,
      .works_by_bytes = true,
      // The rows that it may or may not let pass never reach an answer.
      .determinism = Determinism::rows,
      .empty = Empty::with_any_input,
      .line = key_filter_line,
  };
}

}  // namespace scoter
