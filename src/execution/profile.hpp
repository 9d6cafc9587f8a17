#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// One of DuckDB's operators, after it has run.
struct OperatorProfile {
  size_t depth = 0;
  std::string name;
  std::string detail;
  uint64_t rows = 0;
  uint64_t bytes = 0;
  double seconds = 0;
};

/// Makes a connection measure its operators, without printing anything.
void start_profiling(ClientContext& context);

/// Those of its running or last query, from the top down.
std::vector<OperatorProfile> profile_of(ClientContext& context);

}  // namespace scoter
