#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

constexpr const char* kPassingFunction = "scoter_query";

/// That table function, which gives a source a statement in its own SQL.
duckdb::TableFunction passed_statement();

}  // namespace scoter
