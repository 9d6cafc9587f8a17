#include "planner/stages/adapted.hpp"

#include "plan/checks.hpp"
#include "plan/requirements.hpp"
#include "planner/stages/repeatability.hpp"
#include "planner/stages/task_counts.hpp"

namespace scoter {
namespace {

// All that ties a fragment to the rest of its query, as often as it does.
std::multiset<std::tuple<size_t, size_t, const void*>> ties_of(const Node& top) {
  std::multiset<std::tuple<size_t, size_t, const void*>> ties;
  for (const Node* node : nodes_of_stage(top)) {
    const size_t kind = node->op.index();
    if (const auto* read = node->as<Read>()) {
      ties.emplace(kind + (static_cast<size_t>(read->kind) * std::variant_size_v<Operator>),
                   read->stage, nullptr);
    }
    if (const auto* filter = node->as<KeyFilter>()) ties.emplace(kind, filter->stage, nullptr);
    if (const auto* ranges = node->as<AssignRanges>()) ties.emplace(kind, ranges->stage, nullptr);
    if (const auto* scan = node->as<Scan>()) ties.emplace(kind, 0, scan->table.get());
    if (is_boundary(*node) || node->on_head() || node->as<Repartition>() || node->as<Write>())
      ties.emplace(kind, 0, nullptr);
  }
  return ties;
}

// A Read doesn't tell how its rows lie. Over the exchange that it stands for, operators say again
// what they lack. That is too much where rows were shuffled for an earlier stage.
std::multiset<size_t> operators_that_lack_rows(const Plan& fragment,
                                               const ExchangeOf& exchange_of) {
  std::multiset<size_t> kinds;
  transform_up(fragment, [&](const Plan& node) {
    const auto* read = node->as<Read>();
    if (!is_placed(*node) || !impossibility(*node).empty()) kinds.insert(node->op.index());
    return read ? make_node(exchange_of(*read), {node}) : node;
  });
  return kinds;
}

}  // namespace

void check_adapted(const Plan& before, const Plan& after, const ExchangeOf& exchange_of) {
  check_same_columns(before, after);
  for_each_node(after, [](const Plan& node) { check_columns_exist(*node); });
  if (ties_of(*before) != ties_of(*after)) {
    throw PlanFault(
        *after,
        "an adaptive rule must keep the stage's reads, scans and key filters, and can't "
        "add exchanges");
  }
  if (!std::ranges::includes(operators_that_lack_rows(before, exchange_of),
                             operators_that_lack_rows(after, exchange_of)))
    throw PlanFault(*after, "it needs rows to meet that lie in different tasks");
  if (what_repeats({.fragment = after}, true) < what_repeats({.fragment = before}, true))
    throw PlanFault(*after, "a retry of the stage gave the same rows, and no longer would");
}

}  // namespace scoter
