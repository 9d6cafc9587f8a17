// Picks the physical form of a repartition, once its input is placed and its count is known.
//
//   the input has that count, and those keys     nothing
//   keys                                         Shuffle
//   more partitions                              Split
//   fewer partitions                             Gather, which joins neighbours without a shuffle
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

using Kind = Exchange::Kind;

bool is_hashed_on(const Distribution& input, const Columns& wanted) {
  const auto holds = [](const auto& key, size_t column) {
    return std::ranges::count(key, column, &Distribution::Holder::column) > 0;
  };
  const auto is_wanted = [&](const auto& key) {
    return std::ranges::any_of(wanted, [&](size_t column) { return holds(key, column); });
  };
  const auto is_held = [&](size_t column) {
    return std::ranges::any_of(input.keys, [&](const auto& key) { return holds(key, column); });
  };
  return std::ranges::all_of(input.keys, is_wanted) && std::ranges::all_of(wanted, is_held);
}

Plan translate(const Repartition& wanted, const Plan& input, const Snapshot& snapshot) {
  const size_t given = partition_count(*input, snapshot);
  const size_t counted = std::min(partitions_of_frame(input, snapshot), Tasks::kMost);
  const size_t count = wanted.count ? snapshot.tasks_for(*wanted.count) : counted;
  const bool has_them = count == given && count == counted;
  Exchange exchange{.pinned_by = Exchange::kByRepartition, .pin_yields = !wanted.count};
  if (count == 1) {
    if (input->distribution.is_single() && counted == 1) return input;
  } else if (has_them && (wanted.keys.empty() || is_hashed_on(input->distribution, wanted.keys))) {
    return input;
  } else {
    exchange.tasks.output = count;
    exchange.keys = wanted.keys;
    if (count > given) exchange.kind = Kind::split;
    if (!wanted.keys.empty()) exchange.kind = Kind::shuffle;
  }
  const bool coalesces = exchange.kind == Kind::gather;
  return annotate(make_node(std::move(exchange), {input}), {},
                  coalesces ? "coalesce" : "repartition");
}

bool is_pinned_by_repartition(const Plan& node) {
  if (const auto* exchange = node->as<Exchange>())
    return exchange->pinned_by == Exchange::kByRepartition;
  return !node->as<Shared>() && !node->as<Recursion>() &&
         std::ranges::any_of(node->inputs, is_pinned_by_repartition);
}

// The same distribution, for any number of tasks.
Plan released(const Plan& input) {
  Exchange again{.kind = input->distribution.keys.empty() ? Kind::split : Kind::shuffle};
  for (const auto& holders : input->distribution.keys) {
    again.keys.push_back(holders.front().column);
    again.recodings.push_back(holders.front().recoding);
  }
  return make_node(std::move(again), {input});
}

}  // namespace

Plan translate_repartition(const Plan& node, const Snapshot& snapshot) {
  const auto* wanted = node->as<Repartition>();
  return wanted ? translate(*wanted, node->inputs[0], snapshot) : node;
}

Plan agree_on_partitions(const Plan& node) {
  auto inputs = node->inputs;
  if (inputs.size() < 2 || std::ranges::none_of(inputs, is_pinned_by_repartition)) return node;
  const auto weight = [](const Plan& input) {
    return std::tuple(pinned_tasks(*input).has_value(), !is_pinned_by_repartition(input),
                      input->bytes());
  };
  const auto count = pinned_tasks(**std::ranges::max_element(inputs, {}, weight));
  for (Plan& input : inputs) {
    const auto own = pinned_tasks(*input);
    if (own && own != count && is_pinned_by_repartition(input)) input = released(input);
  }
  return with_inputs(node, std::move(inputs));
}

}  // namespace scoter
