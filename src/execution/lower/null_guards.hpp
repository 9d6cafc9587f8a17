// DuckDB mishandles the constant NULL vectors with which outer joins pad their rows.
// - A join on two inequalities gives them no memory, unless its thread has found a match before.
//   Reading one ends the process.
// - An aggregate with several grouping sets flattens one for a single row, which makes the other
//   rows valid in each argument that shares its mask. Those then hold stale memory.
//
// Two joins mishandle NULLs among lists.
// - A hash join skips rows with a NULL key. If a constant key then comes before a list or an array,
//   the last rows get no hash, and lose their matches.
// - The loop of `< ANY` and the like takes each list after a NULL for NULL too.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Makes those operators of an optimized plan safe. A second call changes nothing.
void guard_nulls(ClientContext& context, OwnedOperator& plan);

}  // namespace scoter
