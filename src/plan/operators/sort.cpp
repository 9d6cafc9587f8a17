#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Line sort_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& sort = std::get<Sort>(node.op);
  return {(sort.in_ranges ? "Sort each range" : marked("Sort", sort.partial)) + " by " +
              show(sort.keys, inputs[0]),
          inputs[0]};
}

}  // namespace

Answers answers_of(const Sort& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = input.types,
      .lineage = same_column,
      .key_columns = columns_of(op.keys),
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = RowOrder::sorted,
      .missing = op.partial ? Missing(1) : all_in_one_task(node),
      .distribution = same_distribution,
      .takes_any_rows = op.partial && !op.in_ranges,
      .works_by_bytes = true,
      .determinism = Determinism::rows,
      .empty = Empty::with_any_input,
      .line = sort_line,
  };
}

}  // namespace scoter
