// Adding Scoter to DuckDB.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace duckdb {
class DuckDB;
}

namespace scoter {

/// Adds Scoter to a database of your own, as `LOAD` does. `SET scoter_workers` then distributes a
/// connection's queries.
void load(duckdb::DuckDB& database);

/// Loads a plug-in, for all connections of a database that has Scoter. It can't be unloaded.
void load_plugin(duckdb::DuckDB& database, const std::filesystem::path& file);

/// Opens a database file, or a new one in memory, with Scoter and (if it is installed) httpfs.
duckdb::DuckDB open(const std::string& path = "");

/// The file that stock DuckDB can `LOAD`.
std::filesystem::path extension_path();

/// The file of httpfs, if the installation has its own, as the conda package does.
std::optional<std::filesystem::path> httpfs_path();

/// Scoter's version and DuckDB's. All processes of a cluster must have the same.
std::string version();

}  // namespace scoter
