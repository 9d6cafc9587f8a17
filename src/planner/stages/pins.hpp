// Gives work to all tasks of a stage that a rule has pinned.
#pragma once

#include "scoter/rules.hpp"

namespace scoter {

/// The most tasks that are pinned for a stage whose rows another rule has cut into fewer
/// ranges. 0 if there is none.
size_t pin_over_fewer_ranges(const Plan& placed, const Snapshot& snapshot);

/// Where the inputs of a pinned stage have too few parts, deals out their rows. So it does with
/// those of a window whose ranges need another count.
Plan fill_pinned_stages(const Plan& placed, const Snapshot& snapshot);

}  // namespace scoter
