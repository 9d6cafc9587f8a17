#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// Whether the rows of this side count only if they have a match.
bool drops_unmatched(const Join& join, size_t side);

/// Lets the small side of a join filter the large one in the stages before the join, which then
/// wait for it. Inside one stage, DuckDB's own join filters do that.
void add_key_filters(Stages& stages);

}  // namespace scoter
