#include "planner/stages/repeatability.hpp"

#include "plan/traits.hpp"

namespace scoter {
namespace {

Repeats of_node(const Node& node, Repeats scans) {
  if (std::ranges::any_of(expressions_of(node.op), &Expression::IsVolatile))
    return Repeats::nothing;
  Repeats inputs = scans;
  for (const auto& input : node.inputs) inputs = std::min(inputs, of_node(*input, scans));
  switch (node.traits->determinism) {
    case Determinism::rows:
      return std::min(inputs, Repeats::rows);
    case Determinism::rows_in_order:
      return inputs;
    case Determinism::only_in_order:
      return inputs == Repeats::order ? inputs : Repeats::nothing;
    case Determinism::none:
      break;
  }
  return Repeats::nothing;
}

}  // namespace

Repeats what_repeats(const Stage& stage, bool keeps_insertion_order) {
  const bool may_keep_order = keeps_insertion_order && stage.output.hash_keys.empty();
  return of_node(*stage.fragment, may_keep_order ? Repeats::order : Repeats::rows);
}

}  // namespace scoter
