#include "plan/operators/usual_answers.hpp"

namespace scoter {
namespace {

Distribution in_many_tasks(const Node&, const std::vector<Distribution>&) {
  return {Distribution::Kind::arbitrary};
}

Line recursion_line(const Node& node, const std::vector<Names>& inputs) {
  Line line{std::get<Recursion>(node.op).is_distinct ? "Recursion (distinct)" : "Recursion",
            inputs[0]};
  line.names.emplace_back("step");
  return line;
}

Line last_rows_line(const Node& node, const std::vector<Names>&) {
  return {"The rows of the last step", numbered(node.types.size())};
}

}  // namespace

Answers answers_of(const Recursion& /*op*/, const Node& node) {
  require_inputs(node, 2);
  Types types = node.inputs[0]->types;
  if (types != node.inputs[1]->types)
    throw duckdb::InvalidInputException("the two inputs of a recursion have different columns");
  types.emplace_back(LogicalTypeId::BIGINT);
  return {
      .types = std::move(types),
      .lineage = unknown_column,
      .key_columns = {},
      .rows = Rows::about(node.inputs[0]->rows + node.inputs[1]->rows),
      .filtered = has_filtered_input(node),
      .order = RowOrder::none,
      .missing = Missing(2),
      .distribution = in_many_tasks,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::none,
      .empty = Empty::never,
      .line = recursion_line,
  };
}

Answers answers_of(const LastRows& op, const Node& node) {
  require_inputs(node, 0);
  return {
      .types = op.types,
      .lineage = unknown_column,
      .key_columns = {},
      .rows = Rows::about(1),
      .filtered = false,
      .order = RowOrder::none,
      .missing = {},
      .distribution = in_many_tasks,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::none,
      .empty = Empty::never,
      .line = last_rows_line,
  };
}

}  // namespace scoter
