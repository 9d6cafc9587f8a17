#pragma once

#include <string>

namespace scoter {

/// Scoter's and DuckDB's versions. Plans and pages have no stable format, so every process of a
/// cluster must report the same.
std::string wire_version();

/// Whether DuckDB is that of the conda package, which behaves otherwise in a few places.
bool is_duckdb_1_5_1();

}  // namespace scoter
