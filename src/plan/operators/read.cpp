#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Line read_line(const Node& node, const std::vector<Names>&) {
  const auto& read = std::get<Read>(node.op);
  return {std::format("Read from stage {}", read.stage), numbered(read.types.size())};
}

}  // namespace

Answers answers_of(const Read& op, const Node& node) {
  require_inputs(node, 0);
  return {
      .types = op.types,
      .lineage = unknown_column,
      .key_columns = {},
      .rows = Rows::about(0),
      .filtered = false,
      .order = op.sorted ? RowOrder::sorted : RowOrder::none,
      .missing = {},
      .distribution = in_one_task,
      .takes_any_rows = false,
      .works_by_bytes = op.kind == Exchange::Kind::shuffle || op.kind == Exchange::Kind::broadcast,
      .determinism = Determinism::rows,
      .empty = Empty::never,
      .line = read_line,
  };
}

}  // namespace scoter
