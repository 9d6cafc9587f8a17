// DuckDB limits the depth of a statement, but not that of a value. It recurses once for each level
// of a JSON text and each wildcard of a pattern, and a stack that overflows ends the process.
//
// DuckDB has no hook where it parses JSON, so Scoter defines that function of its library again. A
// program that links libduckdb before libscoter gets only the large stacks.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// For a process that runs others' queries, before it starts its threads. Gives all later threads
/// large stacks, and makes DuckDB refuse JSON that is too deep for those.
void limit_recursion_in_process();

/// Makes LIKE and GLOB refuse patterns with too many wildcards.
/// Gives the functions as they were.
std::vector<duckdb::ScalarFunction> limit_wildcards(duckdb::DatabaseInstance& database);

}  // namespace scoter
