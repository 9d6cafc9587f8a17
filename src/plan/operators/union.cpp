#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Lineage union_lineage(const Node&, size_t column) {
  return {.input = 0, .column = column, .is_mixed = true};
}

// An input in one task would be repeated by every task of the union, so it's dealt to one of them.
Missing each_row_once(const Node& node) {
  Missing missing(node.inputs.size());
  const auto is_single = [](const Plan& input) { return input->distribution.is_single(); };
  if (std::ranges::all_of(node.inputs, is_single)) return missing;
  for (size_t i = 0; i < missing.size(); ++i) {
    if (is_single(node.inputs[i])) missing[i] = Exchange{Exchange::Kind::spread};
  }
  return missing;
}

Distribution union_distribution(const Node&, const std::vector<Distribution>& inputs) {
  const auto& first = inputs.front();
  const bool alike = std::ranges::all_of(inputs, [&](const Distribution& input) {
    return input.kind == first.kind && input.keys == first.keys;
  });
  return alike ? first : Distribution{Distribution::Kind::arbitrary};
}

Line union_line(const Node&, const std::vector<Names>& inputs) { return {"Union", inputs[0]}; }

}  // namespace

Answers answers_of(const Union& op, const Node& node) {
  require_inputs(node, std::max<size_t>(node.inputs.size(), 2));
  double rows = 0;
  for (const Plan& input : node.inputs) rows += input->rows;
  return {
      .types = node.inputs[0]->types,
      .lineage = union_lineage,
      .key_columns = {},
      .rows = Rows::exactly(rows),
      .filtered = has_filtered_input(node),
      .order = order_in_parts(node),
      .missing = op.ordered ? all_in_one_task(node) : each_row_once(node),
      .distribution = union_distribution,
      .takes_any_rows = true,
      .works_by_bytes = true,
      .determinism = Determinism::rows,
      .empty = Empty::with_all_inputs,
      .line = union_line,
  };
}

}  // namespace scoter
