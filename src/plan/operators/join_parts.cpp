#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Line join_parts_line(const Node& node, const std::vector<Names>&) {
  const auto& parts = std::get<JoinParts>(node.op);
  return {std::format("Join the parts of a {} file", parts.format), numbered(parts.types.size())};
}

}  // namespace

Answers answers_of(const JoinParts& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = op.types,
      .lineage = unknown_column,
      .key_columns = {},
      .rows = Rows::exactly(1),
      .filtered = input.filtered,
      .order = order_in_parts(node),
      .missing = all_in_one_task(node),
      .distribution = in_one_task,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::none,
      .empty = Empty::never,
      .line = join_parts_line,
  };
}

}  // namespace scoter
