// Every use of DuckDB's multi-file reader: taking a bound Parquet scan apart, and putting one
// together for some splits without looking at any file. Binding again would take the schema from
// whichever file a task happens to get.
#pragma once

#include "plan/table.hpp"
#include "scan/split.hpp"

namespace scoter {

/// All of a bound scan but its files.
struct ScanShape {
  std::string options;
  Types types;
  duckdb::vector<std::string> names;
  duckdb::vector<duckdb::ColumnIndex> columns;
  duckdb::vector<idx_t> projection;
  std::string filters;
};

/// The columns that a scan of Parquet, CSV or JSON files found in them. None for other scans.
duckdb::vector<std::string> columns_of_files(const duckdb::LogicalGet& get);

/// Whether this is DuckDB's own Parquet scan. Table formats (Iceberg, Delta, DuckLake) dress theirs
/// as one, but know of deleted rows that the files don't show.
bool is_plain_parquet_scan(const duckdb::LogicalGet& get);

// These take a plain Parquet scan.

/// Why its files can be read only through DuckDB's own binding, or nothing.
std::string binding_obstacle(const duckdb::LogicalGet& get);
std::vector<std::string> file_names(const duckdb::LogicalGet& get);
std::optional<size_t> row_group_count(const duckdb::LogicalGet& get);
/// If it leaves any columns `unfiltered`, the shape gives every column that it reads.
ScanShape shape_of(const duckdb::LogicalGet& get, const std::set<idx_t>& unfiltered);

OwnedOperator bind_splits(ClientContext& context, idx_t table_index, const ScanShape& shape,
                          std::vector<Split> splits, std::shared_ptr<Meter> meter);

}  // namespace scoter
