// Sends each largest subtree that one source computes exactly as one statement.
//
//   Window                        Window
//     Aggregate            =>       Scan of SELECT … FROM x JOIN y … GROUP BY …
//       Join (x, y)
#include "planner/rules/built_in.hpp"
#include "planner/rules/databases/pushing.hpp"

namespace scoter {
namespace {

// Below this, a second statement costs more than the rows that it would spare.
constexpr double kFewRows = 10'000;

// Whether the source would send many more rows than the inputs of the join at the top have.
bool multiplies_rows(const Node& node) {
  if (node.as<Project>() || node.as<Filter>() || node.as<Sort>() || node.as<Shared>())
    return multiplies_rows(*node.inputs[0]);
  return node.as<Join>() &&
         node.rows > std::max(kFewRows, 2 * (node.inputs[0]->rows + node.inputs[1]->rows));
}

class Pusher {
 public:
  Plan push(const Plan& node) {
    if (const auto known = pushed_.find(node); known != pushed_.end()) return known->second;
    return pushed_[node] = push_first_time(node);
  }

 private:
  Plan push_first_time(const Plan& node) {
    const auto& [scan, obstacle] = pushing_.of(node);
    const bool multiplies = scan && multiplies_rows(*node);
    if (scan && !multiplies && !node->as<Shared>()) return scan;
    auto inputs = node->inputs;
    for (auto& input : inputs) input = push(input);
    Plan local = with_inputs(node, std::move(inputs));
    if (!obstacle.empty() && node->as<Filter>())
      local = with_some_conditions_pushed(node).value_or(local);
    const std::string reason =
        multiplies && node->as<Join>() ? "it would multiply the rows" : obstacle;
    return reason.empty() ? local : annotate(local, reason, "not pushed: " + reason);
  }

  std::optional<Plan> with_some_conditions_pushed(const Plan& node) {
    Filter pushable;
    Filter rest;
    for (const auto& predicate : node->as<Filter>()->predicates) {
      const bool fits = pushing_.of(make_node(Filter{{predicate}}, node->inputs)).scan != nullptr;
      (fits ? pushable : rest).predicates.push_back(predicate);
    }
    if (pushable.predicates.empty() || rest.predicates.empty()) return std::nullopt;
    return make_node(std::move(rest),
                     {push(make_node(std::move(pushable), node->inputs, node->rows))}, node->rows,
                     node->head_reason);
  }

  Pushing pushing_;
  std::map<Plan, Plan> pushed_;
};

}  // namespace

Plan push_subtrees(const Plan& plan) { return Pusher().push(plan); }

Plan push_down(const Plan& plan, const Snapshot&) { return push_subtrees(plan); }

}  // namespace scoter
