#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Line top_n_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& top = std::get<TopN>(node.op);
  return {std::format("{} {}{} by {}", marked("Top", top.partial), top.limit, skipping(top.offset),
                      show(top.keys, inputs[0])),
          inputs[0]};
}

}  // namespace

Answers answers_of(const TopN& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = input.types,
      .lineage = same_column,
      .key_columns = columns_of(op.keys),
      .rows = Rows::exactly(std::min(input.rows, static_cast<double>(op.limit))),
      .filtered = true,
      .order = RowOrder::sorted,
      .missing = op.partial ? Missing(1) : all_in_one_task(node),
      .distribution = same_distribution,
      .takes_any_rows = op.partial,
      .works_by_bytes = true,
      .determinism = Determinism::none,
      .empty = Empty::with_any_input,
      .line = top_n_line,
  };
}

}  // namespace scoter
