// The rows that a lake has deleted from a file, however it stores them, as runs of positions.
#pragma once

#include <duckdb/common/multi_file/multi_file_data.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Those that `filter` drops among `rows` from position `first` on. Empty if there are none.
std::string deleted_by(duckdb::DeleteFilter& filter, uint64_t first, uint64_t rows);

/// The same, of a file whose deleted rows are the set bits of `marks`.
std::string deleted_among(std::span<const uint64_t> marks, uint64_t first, uint64_t rows);

/// The filter for some of those, in order. Null for none.
duckdb::unique_ptr<duckdb::DeleteFilter> filter_for_deleted(std::span<const std::string> parts);

}  // namespace scoter
