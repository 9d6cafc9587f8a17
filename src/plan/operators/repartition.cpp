#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Distribution repartition_distribution(const Node& node, const std::vector<Distribution>& inputs) {
  const auto& [keys, count] = std::get<Repartition>(node.op);
  if (count ? *count == 1 : inputs[0].is_single()) return {};
  if (keys.empty()) return {Distribution::Kind::arbitrary};
  return distribution_after({Exchange::Kind::shuffle, keys});
}

Line repartition_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& repartition = std::get<Repartition>(node.op);
  Line line{"Repartition", inputs[0]};
  if (repartition.count) line.text += std::format(" into {}", *repartition.count);
  if (!repartition.keys.empty()) line.text += " by " + show(repartition.keys, inputs[0]);
  return line;
}

}  // namespace

Answers answers_of(const Repartition& op, const Node& node) {
  const Node& input = only_input(node);
  return {
      .types = input.types,
      .lineage = same_column,
      .key_columns = op.keys,
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = RowOrder::none,
      .missing = Missing(1),
      .distribution = repartition_distribution,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::none,
      .empty = Empty::with_any_input,
      .line = repartition_line,
  };
}

}  // namespace scoter
