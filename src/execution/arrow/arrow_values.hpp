// DuckDB's conversion to Arrow drops offsets and wraps numbers without a word. These don't.
#pragma once

#include <duckdb/common/arrow/arrow.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

/// The schema of the arrays that DuckDB makes of such columns.
void describe_for_arrow(const Types& types, const duckdb::vector<std::string>& names,
                        duckdb::ClientProperties properties, ArrowSchema& schema);

/// Throws if a value would be another one in Arrow. May flatten the chunk.
void require_arrow_keeps(DataChunk& chunk, const duckdb::vector<std::string>& names,
                         const duckdb::ClientProperties& properties);

}  // namespace scoter
