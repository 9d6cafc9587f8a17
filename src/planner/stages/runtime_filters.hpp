#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// Lets the small side of a join filter the large one in the stages before the join, which then
/// wait for it. Inside one stage, DuckDB's own join filters do that.
void add_runtime_filters(Stages& stages);

}  // namespace scoter
