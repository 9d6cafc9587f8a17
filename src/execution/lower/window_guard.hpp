// DuckDB's window without keys keeps an empty chunk from a pipeline that brought no rows, such as
// one side of a union. Its threads may then run ahead of the one with that chunk, which fails the
// query. Such pipelines are rare in a whole input, and common in a task's share.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

void guard_windows(OwnedOperator& plan);

}  // namespace scoter
