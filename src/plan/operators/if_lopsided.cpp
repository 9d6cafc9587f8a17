#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line if_lopsided_line(const Node& node, const std::vector<Names>& inputs) {
  const bool is_window = std::holds_alternative<Window>(std::get<IfLopsided>(node.op).otherwise);
  return {std::format("If no key is large, a shuffle and one {} replace this",
                      is_window ? "Window" : "Aggregate"),
          inputs[0]};
}

}  // namespace

Answers answers_of(const IfLopsided& /*op*/, const Node& node) {
  const Node& input = only_input(node);
  const Exchange spread{Exchange::Kind::spread};
  return {
      .types = input.types,
      .lineage = unknown_column,
      .key_columns = {},
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = RowOrder::none,
      .missing = {input.distribution.is_single() ? std::optional(spread) : std::nullopt},
      .distribution = anywhere,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::rows_in_order,
      .empty = Empty::with_any_input,
      .line = if_lopsided_line,
  };
}

}  // namespace scoter
