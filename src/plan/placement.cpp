#include "scoter/placement.hpp"

#include "plan/traits.hpp"

namespace scoter {

Plan gather(Plan input, Tasks tasks) {
  return make_node(Exchange{.tasks = tasks}, {std::move(input)});
}

Plan broadcast(Plan input, Tasks tasks) {
  return make_node(Exchange{.kind = Exchange::Kind::broadcast, .tasks = tasks}, {std::move(input)});
}

Plan shuffle(Plan input, Columns keys, Tasks tasks) {
  return make_node(
      Exchange{.kind = Exchange::Kind::shuffle, .keys = std::move(keys), .tasks = tasks},
      {std::move(input)});
}

Missing missing_exchanges(const Node& node) { return node.traits->missing; }

Plan add_missing_exchanges(const Plan& node, const std::function<bool(const Exchange&)>& wanted) {
  auto inputs = node->inputs;
  const Missing& missing = node->traits->missing;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& exchange = missing[i];
    if (exchange && wanted(*exchange)) inputs[i] = make_node(*exchange, {inputs[i]});
  }
  return with_inputs(node, std::move(inputs));
}

// A row costs a table a few times what it costs a shuffle, however narrow it is. But estimates are
// often too low, and little work isn't worth one more stage.
bool is_too_many_copies(double rows, size_t copies, const Node& other_side) {
  constexpr double kLittleRows = 1e6;
  const double extra_rows = rows * (static_cast<double>(copies) - 1);
  return extra_rows > std::max(other_side.rows + rows, kLittleRows);
}

bool is_row_wise(const Node& node) {
  return !node.on_head() &&
         (node.as<Project>() || node.as<Filter>() || node.as<Unnest>() || node.as<RowWise>());
}

bool is_placed(const Node& node) {
  return std::ranges::none_of(node.traits->missing, &std::optional<Exchange>::has_value);
}

std::optional<size_t> pinned_tasks(const Node& node) {
  if (const auto* exchange = node.as<Exchange>()) return exchange->tasks.output;
  if (node.as<Shared>() || node.as<Recursion>()) return std::nullopt;
  if (const auto* repartition = node.as<Repartition>(); repartition && repartition->count)
    return repartition->count;
  const Missing& missing = node.traits->missing;
  for (size_t i = 0; i < missing.size(); ++i) {
    if (const auto pin = missing[i] ? std::nullopt : pinned_tasks(*node.inputs[i])) return pin;
  }
  return std::nullopt;
}

}  // namespace scoter
