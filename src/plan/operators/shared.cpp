#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line shared_line(const Node&, const std::vector<Names>& inputs) { return {"Shared", inputs[0]}; }

}  // namespace

Answers answers_of(const Shared& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = input.types,
      .lineage = same_column,
      .key_columns = op.keys,
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = Missing(1),
      .distribution = op.is_scratch ? anywhere : same_distribution,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::none,
      .empty = Empty::with_any_input,
      .line = shared_line,
  };
}

}  // namespace scoter
