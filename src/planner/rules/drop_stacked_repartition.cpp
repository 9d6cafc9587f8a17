// Drops a repartition whose work the one above it would undo. The upper one keeps the count that it
// would have inherited.
//
//   Repartition by b                Repartition into 8 by b
//     Repartition into 8     =>       input
//       input
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

// The repartition below nothing but renames.
const Repartition* directly_below(const Node& node) {
  const Node& input = *node.inputs[0];
  const auto* project = input.as<Project>();
  const auto is_column = [](const Expr& expression) { return as_column(*expression).has_value(); };
  const bool renames = project && std::ranges::all_of(project->expressions, is_column);
  return renames ? directly_below(input) : input.as<Repartition>();
}

Plan without_repartition(const Plan& node) {
  if (node->as<Repartition>()) return node->inputs[0];
  return with_inputs(node, {without_repartition(node->inputs[0])});
}

}  // namespace

Plan drop_stacked_repartition(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* upper = node->as<Repartition>();
    const auto* lower = upper ? directly_below(*node) : nullptr;
    if (!lower) return node;
    return make_node(Repartition{upper->keys, upper->count ? upper->count : lower->count},
                     {without_repartition(node->inputs[0])});
  });
}

}  // namespace scoter
