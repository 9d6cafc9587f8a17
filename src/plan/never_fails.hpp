#pragma once

#include "scoter/conditions.hpp"

namespace scoter {

/// Whether a scan has a filter that DuckDB expects to fail for some values. Which rows it sees then
/// depends on the order of the scan's filters.
bool may_fail(const duckdb::TableFilterSet& filters);

}  // namespace scoter
