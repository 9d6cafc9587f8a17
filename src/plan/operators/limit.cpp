#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Line limit_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& limit = std::get<Limit>(node.op);
  return {std::format("{} {}{}", marked("Limit", limit.partial),
                      limit.limit ? std::to_string(*limit.limit) : "all", skipping(limit.offset)),
          inputs[0]};
}

}  // namespace

Answers answers_of(const Limit& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = input.types,
      .lineage = same_column,
      .key_columns = {},
      .rows = Rows::exactly(op.limit ? std::min(input.rows, static_cast<double>(*op.limit))
                                     : input.rows),
      .filtered = input.filtered,
      .order = input.order,
      .missing = op.partial ? Missing(1) : all_in_one_task(node),
      .distribution = same_distribution,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::only_in_order,
      .empty = Empty::with_any_input,
      .line = limit_line,
  };
}

}  // namespace scoter
