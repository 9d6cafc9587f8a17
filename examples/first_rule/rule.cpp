#include <scoter/plugin.hpp>

namespace {

using namespace scoter;

// Runs every join in eight tasks, by shuffling its left side.
Plan eight_tasks(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* join = unplaced<Join>(node);
    if (!join || hash_conditions(*join).empty()) return node;
    const size_t key = hash_conditions(*join).front().left;
    return with_inputs(node, {shuffle(node->inputs[0], {key}, {.output = 8}), node->inputs[1]});
  });
}

}  // namespace

SCOTER_PLUGIN(plugin) {
  plugin.rules().insert_before("broadcast_join", "eight_tasks", eight_tasks);
}
