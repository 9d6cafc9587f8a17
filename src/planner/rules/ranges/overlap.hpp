// A frame that reaches some way along its key, such as seven days back. Each range gets a copy of
// the other ranges' rows within its reach, and drops them again after the window.
#pragma once

#include "planner/rules/ranges/ranges.hpp"

namespace scoter {

bool reaches_along_key(const Expression& function);

/// `ranged` comes from `in_ranges`, and the functions' one key is a column of it. Gives the columns
/// from before `ranges`, and then the functions.
Plan with_overlap(const Plan& ranged, const AssignRanges& ranges,
                  const std::vector<Expr>& functions, const Snapshot& snapshot);

}  // namespace scoter
