#include "plan/operators/usual_answers.hpp"
#include "plan/requirements.hpp"

namespace scoter {
namespace {

Distribution exchange_distribution(const Node& node, const std::vector<Distribution>&) {
  return distribution_after(std::get<Exchange>(node.op));
}

Line exchange_line(const Node& node, const std::vector<Names>& inputs) {
  const auto& exchange = std::get<Exchange>(node.op);
  const auto count = [](std::optional<size_t> pin) { return pin ? std::to_string(*pin) : "?"; };
  const auto [input, output] = exchange.tasks;
  const auto pins = input || output ? std::format(" {} → {}", count(input), count(output)) : "";
  return {describe_exchange(exchange, pins, inputs[0]), inputs[0]};
}

}  // namespace

Answers answers_of(const Exchange& op, const Node& node) {
  const Node& input = only_input(node);
  const bool shuffles = op.kind == Exchange::Kind::shuffle;
  return {
      .types = input.types,
      .lineage = same_column,
      .key_columns = shuffles ? op.keys : columns_of(op.merge_order),
      .rows = Rows::about(input.rows),
      .filtered = input.filtered,
      .order = shuffles ? RowOrder::none : input.order,
      .missing = {spread_for(op.tasks.input, input)},
      .distribution = exchange_distribution,
      .takes_any_rows = false,
      .works_by_bytes = true,
      .determinism = Determinism::none,
      .empty = Empty::with_any_input,
      .line = exchange_line,
  };
}

}  // namespace scoter
