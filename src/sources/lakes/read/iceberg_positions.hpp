// A filter of deleted rows answers only row by row, and Iceberg's with a look-up in a hash set. So
// the head reads that set itself, in the builds of the extension whose layout it knows.
#pragma once

#include <duckdb/common/multi_file/multi_file_data.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

/// A bit for each of the file's `rows`, set if it is deleted. Nothing if `filter` must be asked.
std::optional<std::vector<uint64_t>> iceberg_positions(ClientContext& context,
                                                       const duckdb::DeleteFilter& filter,
                                                       uint64_t rows);

}  // namespace scoter
