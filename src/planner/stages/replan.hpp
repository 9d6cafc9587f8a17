// Changes the stages that haven't begun, once others have shown their true sizes.
#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// Also lists its reads anew.
void set_fragment(Stage& stage, Plan fragment);

/// Whether nothing between `node` and the top of its stage cares which task has which of its rows.
bool may_move_rows(const Stage& stage, const Node& node);

/// Where a shuffled join could still become a broadcast, its large side waits for its small one.
void wait_for_small_sides(Stages& stages, uint64_t broadcast_bytes);

/// Turns the join that reads `finished` from a shuffle into a broadcast, or the other way, if its
/// `size` calls for that. That may add two stages. Gives whether anything changed. A broadcast
/// makes at most `most_copies`.
bool replan_join(Stages& stages, size_t finished, Size size, uint64_t broadcast_bytes,
                 size_t most_copies, const std::function<bool(size_t)>& has_begun);

/// Replaces the IfLopsided that waits for a stage, if there is one, and leaves the stages below it
/// without tasks. Gives whether it did.
bool keep_groups_whole(Stages& stages, size_t finished);

}  // namespace scoter
