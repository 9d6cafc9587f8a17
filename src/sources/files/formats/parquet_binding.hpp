#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// DuckDB parses the footer of a scan's first file for each query, and merges its statistics many
/// times. With a large file and many workers, that takes the head as long as the scan takes them.
/// So connections for which `is_wanted` holds keep both, for as long as the file stays the same.
void keep_footers_for_binding(duckdb::ExtensionLoader& loader, bool (*is_wanted)(ClientContext&));

}  // namespace scoter
