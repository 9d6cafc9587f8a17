// How many tasks each stage gets.
#pragma once

#include "scoter/rules.hpp"

namespace scoter {

/// Whether a stage ends above this node.
bool is_boundary(const Node& node);

/// The nodes of the stage that begins at `top`, with the boundaries at its bottom.
std::vector<const Node*> nodes_of_stage(const Node& top);

/// What the exchanges inside a stage, and the one `above` it, agree on. Throws if they don't.
std::optional<size_t> pinned_count(const Node& top, const Snapshot& snapshot,
                                   const Node* above = nullptr);

/// A `streamed` stage is one that the head reads as it goes.
size_t count_tasks(const Node& top, const Snapshot& snapshot, const Node* above = nullptr,
                   bool streamed = false);

}  // namespace scoter
