#pragma once

#include "scoter/plan.hpp"

namespace scoter {

/// The same rows without the gather that `sort_in_ranges` has put over them, or else null.
Plan as_sorted_ranges(const Plan& node);

}  // namespace scoter
