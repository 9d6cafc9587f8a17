#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Gives a plan from another binding table indexes that `binder` hasn't handed out and never will.
void renumber(LogicalOperator& plan, duckdb::Binder& binder);

}  // namespace scoter
