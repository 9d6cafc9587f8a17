// A lake's scan is DuckDB's scan of Parquet, with the lake's own list of files and its own reader.
#pragma once

#include "sources/files/read/file_format.hpp"

namespace scoter {

/// Whether this DuckDB's lake extensions are those that Scoter knows.
bool knows_the_lakes();

/// Of Iceberg, Delta or DuckLake.
bool is_lake_scan(const duckdb::LogicalGet& get);

/// For EXPLAIN.
std::string name_of_lake(const duckdb::LogicalGet& get);

/// A scan that reads the same, and outlives DuckDB's plan. It must not outlive the transaction.
duckdb::unique_ptr<duckdb::LogicalGet> copy_scan(const duckdb::LogicalGet& get);

/// The same for some of its files, by their places in its list.
duckdb::unique_ptr<duckdb::LogicalGet> scan_of_files(const duckdb::LogicalGet& get,
                                                     std::set<size_t> files);

/// The state with which a scan begins, without any filter.
duckdb::unique_ptr<duckdb::MultiFileGlobalState> begin_scan(ClientContext& context,
                                                            const duckdb::LogicalGet& get);

/// Reads until it knows.
bool has_rows(ClientContext& context, const duckdb::LogicalGet& get);

}  // namespace scoter
