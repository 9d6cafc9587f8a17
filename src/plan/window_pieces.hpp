// A window function on a partition that lies in pieces, one to a task. Each task computes it on its
// own piece. A few rows from the edges of all pieces then tell what the others would have added.
#pragma once

#include "scoter/ranges.hpp"

namespace scoter {

/// The same window function, with the state of its aggregate in place of the value.
Expr giving_states(ClientContext& context, const Expression& function);

}  // namespace scoter
