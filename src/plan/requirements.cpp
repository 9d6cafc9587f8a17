#include "plan/requirements.hpp"

#include "plan/recoding.hpp"

namespace scoter {
namespace {

using Kind = Distribution::Kind;
using Holder = Distribution::Holder;
using Key = std::vector<Holder>;

// The columns of the other side that equal this side's `key`, each with the same recoding.
Key counterparts(const Key& key, const Join& join, size_t side) {
  Key other;
  for (const auto& [left, right, comparison] : hash_conditions(join)) {
    for (const auto& [column, recoding] : key) {
      if (column == (side == 0 ? left : right))
        other.push_back({side == 0 ? right : left, recoding});
    }
  }
  return other;
}

// Two sides must agree key by key: with `a.x = b.y AND a.y = b.x`, both being hashed on (x, y)
// doesn't bring matches together.
bool are_hashed_alike(const Join& join, const Distribution& left, const Distribution& right) {
  return left.kind == Kind::hashed && right.kind == Kind::hashed &&
         std::ranges::equal(left.keys, right.keys, [&](const Key& own, const Key& other) {
           return std::ranges::any_of(counterparts(own, join, 0), [&](const Holder& holder) {
             return std::ranges::count(other, holder) > 0;
           });
         });
}

bool is_ranged(const Distribution& placed) {
  return placed.keys.size() == 1 && has_bounds(placed.keys[0].front().recoding);
}

// The shuffle that brings the other side's rows to where this side's already are.
std::optional<Exchange> shuffle_to_meet(const Join& join, const Distribution& placed, size_t side) {
  if (placed.kind != Kind::hashed) return std::nullopt;
  Exchange exchange{Exchange::Kind::shuffle};
  for (const Key& key : placed.keys) {
    const Key candidates = counterparts(key, join, side);
    const auto usable = std::ranges::find_if(candidates, takes_any_value, &Holder::recoding);
    if (usable == candidates.end()) return std::nullopt;
    exchange.keys.push_back(usable->column);
    exchange.recodings.push_back(usable->recoding);
  }
  return exchange;
}

Exchange shuffle_side(const std::vector<Join::Condition>& conditions, size_t side) {
  Columns keys;
  for (const auto& condition : conditions) keys.push_back(side ? condition.right : condition.left);
  return Exchange{Exchange::Kind::shuffle, std::move(keys)};
}

// Whether every task would make the same rows from a broadcast.
bool is_repeatable(const Node& node) {
  return node.as<Custom>() ||
         ((node.as<Project>() || node.as<Filter>()) && !node.on_head() &&
          std::ranges::none_of(expressions_of(node.op), &Expression::IsVolatile));
}

}  // namespace

Missing all_in_one_task(const Node& node) {
  Missing missing(node.inputs.size());
  for (size_t i = 0; i < missing.size(); ++i) {
    if (node.inputs[i]->distribution.is_partitioned()) missing[i] = Exchange{};
  }
  return missing;
}

// Rows that agree on `columns` must meet. Being hashed on some of them is enough.
Missing equal_rows_meet(const Node& node, Columns columns) {
  const auto& input = node.inputs[0]->distribution;
  const auto among_columns = [&](const Key& key) {
    return std::ranges::any_of(
        key, [&](const Holder& holder) { return contains(columns, holder.column); });
  };
  if (!input.is_partitioned()) return Missing(1);
  if (input.kind == Kind::hashed && std::ranges::all_of(input.keys, among_columns)) {
    return Missing(1);
  }
  return {columns.empty() ? Exchange{} : Exchange{Exchange::Kind::shuffle, std::move(columns)}};
}

// A pin of several tasks holds over an input in one task too: all but one of them get no rows.
std::optional<Exchange> spread_for(std::optional<size_t> pin, const Node& input) {
  if (pin.value_or(1) == 1 || !input.distribution.is_single() || pinned_tasks(input)) return {};
  return Exchange{Exchange::Kind::spread};
}

Missing matching_rows_meet(const Node& node, const Join& join) {
  const auto& left = node.inputs[0]->distribution;
  const auto& right = node.inputs[1]->distribution;
  if (left.is_replicated())
    return {std::nullopt, spread_for(pinned_tasks(*node.inputs[0]), *node.inputs[1])};
  if (right.is_replicated())
    return {spread_for(pinned_tasks(*node.inputs[1]), *node.inputs[0]), std::nullopt};
  if (left.is_single() && right.is_single()) return Missing(2);
  const bool left_is_larger = node.inputs[0]->bytes() >= node.inputs[1]->bytes();

  if (const auto all = hash_conditions(join); !all.empty()) {
    if (are_hashed_alike(join, left, right)) return Missing(2);
    const auto to_left = shuffle_to_meet(join, left, 0);
    const auto to_right = shuffle_to_meet(join, right, 1);
    // A shuffle that someone has placed for this join outranks the ranges of files.
    const auto outranks = [&](size_t side) {
      return node.inputs[side]->as<Exchange>() && is_ranged(node.inputs[1 - side]->distribution);
    };
    if (to_left && (!to_right || outranks(0) || (left_is_larger && !outranks(1))))
      return {std::nullopt, to_left};
    if (to_right) return {to_right, std::nullopt};
    return {shuffle_side(all, 0), shuffle_side(all, 1)};
  }
  const bool left_may = can_broadcast(join, 0) && right.is_partitioned();
  const bool right_may = can_broadcast(join, 1) && left.is_partitioned();
  if (right_may && (left_is_larger || !left_may))
    return {std::nullopt, Exchange{Exchange::Kind::broadcast}};
  if (left_may) return {Exchange{Exchange::Kind::broadcast}, std::nullopt};
  return all_in_one_task(node);
}

Distribution distribution_after(const Exchange& exchange) {
  switch (exchange.kind) {
    case Exchange::Kind::gather:
      return {exchange.tasks.output.value_or(1) == 1 ? Kind::single : Kind::arbitrary};
    case Exchange::Kind::spread:
    case Exchange::Kind::split:
      return {Kind::arbitrary};
    case Exchange::Kind::broadcast:
      return {Kind::replicated};
    case Exchange::Kind::shuffle:
      break;
  }
  Distribution hashed{Kind::hashed};
  for (size_t i = 0; i < exchange.keys.size(); ++i) {
    hashed.keys.push_back(
        {{exchange.keys[i], exchange.recodings.empty() ? Recoding{} : exchange.recodings.at(i)}});
  }
  return hashed;
}

std::string impossibility(const Node& node) {
  const auto* join = node.as<Join>();
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.inputs[i]->distribution.is_replicated() || is_repeatable(node)) continue;
    if (i == 1 && (node.as<Carry>() || node.as<AppendRow>())) continue;
    if (!join) return "only a join can use a broadcast";
    if (node.inputs[1 - i]->distribution.is_replicated()) return "both sides are broadcast";
    if (!can_broadcast(*join, i)) {
      return std::format(
          "its {} side can't be broadcast: each task would decide on those rows without seeing all "
          "of the other side",
          i == 0 ? "left" : "right");
    }
  }
  const auto* aggregate = node.as<Aggregate>();
  if (aggregate && aggregate->step == Aggregate::Step::final && node.inputs[0]->as<Exchange>() &&
      !is_placed(node)) {
    return "the states of a group don't meet. Shuffle them on groups, or gather them into one task";
  }
  return {};
}

}  // namespace scoter
