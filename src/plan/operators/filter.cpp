#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line filter_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& filter = std::get<Filter>(node.op);
  return {"Filter " + show(filter.predicates, inputs[0]), inputs[0]};
}

}  // namespace

Answers answers_of(const Filter& op, const Node& node) {
  const Node& input = only_input(node);
  require_expressions(op.predicates);
  return {
      .types = input.types,
      .lineage = filterable_column,
      .key_columns = {},
      .rows = Rows::at_most(input.rows),
      .filtered = true,
      .order = input.order,
      .missing = Missing(1),
      .distribution = same_distribution,
      .takes_any_rows = true,
      .works_by_bytes = true,
      .determinism = Determinism::rows_in_order,
      .empty = Empty::with_any_input,
      .line = filter_line,
  };
}

}  // namespace scoter
