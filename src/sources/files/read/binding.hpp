// Takes a bound scan of files apart, and puts one together for some splits without looking at any
// file. Binding again would take the schema from whichever file a task happens to get.
#pragma once

#include "scoter/table.hpp"
#include "sources/files/read/split.hpp"

namespace scoter {

struct FileFormat;

/// Keeps the rows whose value in an output column lies within the bounds that are set. NULL counts
/// as the least value.
struct KeyRange {
  size_t column = 0;
  std::optional<Value> from;
  std::optional<Value> below;
  bool has_nulls = false;
};

/// All of a bound scan but its files.
struct ScanShape {
  std::string format;
  std::string options;  // the format's own
  std::string shared_options;
  Types types;
  duckdb::vector<std::string> names;
  duckdb::vector<duckdb::ColumnIndex> columns;
  duckdb::vector<idx_t> projection;
  std::string filters;
  KeyRange range;
  bool follows_recipes = false;  // each split's detail is a LakeDetail

  /// Its columns and filters. If it leaves any columns `unfiltered`, it gives every one that it
  /// reads.
  static ScanShape of(const duckdb::LogicalGet& get, const std::set<idx_t>& unfiltered);
  void apply_to(duckdb::LogicalGet& get, ClientContext& context) const;

  /// The stored column that a column of the output shows.
  const duckdb::ColumnIndex& stored(size_t column) const {
    return columns.at(projection.empty() ? column : projection.at(column));
  }
};

/// The columns that a scan of Parquet, CSV or JSON files found in them. None for other scans.
duckdb::vector<std::string> columns_of_files(const duckdb::LogicalGet& get);

/// The format if this is DuckDB's own scan of it, or else null. Table formats (Iceberg, Delta,
/// DuckLake) dress theirs as one, but know of deleted rows that the files don't show.
const FileFormat* format_of(const duckdb::LogicalGet& get);

/// Throws if there is none.
const FileFormat& format_named(const std::string& name);

/// Why the files can be read only through DuckDB's own binding, or nothing.
std::string binding_obstacle(const FileFormat& format, const duckdb::LogicalGet& get);

ScanShape shape_of(ClientContext& head, const FileFormat& format, const duckdb::LogicalGet& get,
                   const std::set<idx_t>& unfiltered);

/// That of a lake's scan. It has only the columns that are read, which recipes give.
ScanShape shape_of_lake(ClientContext& head, const duckdb::LogicalGet& get,
                        const std::set<idx_t>& unfiltered);

/// A scan's filters, by the place of each one's column among those that it reads.
duckdb::TableFilterSet filters_by_position(const duckdb::LogicalGet& get,
                                           const std::set<idx_t>& unfiltered);

OwnedOperator bind_splits(ClientContext& context, idx_t table_index, const ScanShape& shape,
                          std::vector<Split> splits, std::shared_ptr<Meter> meter);

}  // namespace scoter
