#pragma once

#include <duckdb/common/arrow/arrow.hpp>

namespace scoter {

/// Takes a stream, and gives one of the same rows that fails where DuckDB would misread them.
ArrowArrayStream checked_for_duckdb(ArrowArrayStream stream);

}  // namespace scoter
