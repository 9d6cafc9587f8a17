// What a worker remembers of files from one task to the next. All of it counts as memory.
//
// DuckDB undercounts what it caches of files, so this counts and bounds it.
#pragma once

#include "scoter/duckdb.hpp"
#include "sources/files/read/split.hpp"

namespace duckdb {
class ParquetFileMetadataCache;
}

namespace scoter {

using Footer = duckdb::shared_ptr<duckdb::ParquetFileMetadataCache>;

/// For a task's connection, before it opens any file.
void use_file_cache(ClientContext& context, bool keeps_footers);

/// Makes DuckDB forget the bytes that it cached of another version of this file. It compares times
/// only to the second, so a worker would go on reading a file that was rewritten within one.
void drop_stale_bytes(ClientContext& context, const Split& split);

/// The footer that an earlier task parsed of this version of the file, or null.
Footer cached_footer(ClientContext& context, const Split& split);

/// Keeps it while there is room.
void cache_footer(ClientContext& context, const Split& split, Footer footer);

}  // namespace scoter
