#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Lineage head_lineage(const Node& node, size_t column) {
  return {.maker = {std::get<Head>(node.op).number, column}};
}

Line head_line(const Node& node, const std::vector<Names>&) {
  const auto& head = std::get<Head>(node.op);
  return {"DuckDB " + head.name, numbered(node.types.size())};
}

}  // namespace

Answers answers_of(const Head& op, const Node& node) {
  require_inputs(node, node.inputs.size());
  return {
      .types = op.types,
      .lineage = head_lineage,
      .key_columns = {},
      .rows = Rows::about(most_input_rows(node)),
      .filtered = true,
      .order = order_in_parts(node),
      .missing = all_in_one_task(node),
      .distribution = in_one_task,
      .takes_any_rows = false,
      .works_by_bytes = false,
      .determinism = Determinism::none,
      .empty = Empty::never,
      .line = head_line,
  };
}

}  // namespace scoter
