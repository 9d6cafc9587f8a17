#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line write_line(const Node& node, const std::vector<Names>&) {
  const auto& write = std::get<Write>(node.op);
  return {(write.folder.empty() ? "Encode " : "Write ") + write.format,
          numbered(write.types.size())};
}

}  // namespace

Answers answers_of(const Write& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = op.types,
      .lineage = unknown_column,
      .key_columns = op.partition_keys,
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = order_in_parts(node),
      .missing = Missing(1),
      .distribution = keys_follow_columns,
      .takes_any_rows = true,
      .works_by_bytes = true,
      .determinism = Determinism::none,
      .empty = Empty::never,
      .line = write_line,
  };
}

}  // namespace scoter
