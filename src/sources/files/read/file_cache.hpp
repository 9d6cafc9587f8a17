// What a process remembers of files from one task or query to the next. All of it counts as memory.
//
// DuckDB undercounts what it caches of files, so this counts and bounds it.
#pragma once

#include <duckdb/storage/object_cache.hpp>

#include "scoter/duckdb.hpp"
#include "sources/files/read/split.hpp"

namespace duckdb {
class ParquetFileMetadataCache;
class ParquetReader;
struct ParquetOptions;
}  // namespace duckdb

namespace scoter {

using Footer = duckdb::shared_ptr<duckdb::ParquetFileMetadataCache>;

/// DuckDB's own entry counts the columns of one row group, however many there are, and evicts
/// nothing.
struct CachedFooter final : duckdb::ObjectCacheEntry {
  static std::string ObjectType() { return "scoter_footer"; }
  std::string GetObjectType() override { return ObjectType(); }
  duckdb::optional_idx GetEstimatedCacheMemory() const override { return bytes; }

  FileVersion version;
  Footer footer;
  uint64_t bytes = 0;
  std::mutex mutex;
  /// Of the whole file, by a column's name and type, and whether it may have NaN.
  std::map<std::tuple<std::string, std::string, bool>, duckdb::unique_ptr<duckdb::BaseStatistics>>
      statistics;
};

/// Whether the connection's settings allow it.
bool may_keep_footers(ClientContext& context);
/// Whether the connection is that of a task which does.
bool keeps_footers(ClientContext& context);

/// For a task's connection, before it opens any file.
void use_file_cache(ClientContext& context, bool keeps_footers);

/// Makes DuckDB forget the bytes that it cached of another version of this file. It compares times
/// only to the second, so a worker would go on reading a file that was rewritten within one.
void drop_stale_bytes(ClientContext& context, const Split& split);

/// The footer that was parsed earlier of this version of the file, or null.
duckdb::shared_ptr<CachedFooter> cached_footer(ClientContext& context, const Split& split);

/// Keeps it while there is room.
void cache_footer(ClientContext& context, const Split& split, Footer footer);

/// Opens a split's file on the head, by way of those footers.
duckdb::shared_ptr<duckdb::ParquetReader> open_footer(ClientContext& head, const Split& split,
                                                      const duckdb::OpenFileInfo& file,
                                                      const duckdb::ParquetOptions& options);

}  // namespace scoter
