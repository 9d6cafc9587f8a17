// Adding Scoter to DuckDB.
#pragma once

#include <filesystem>
#include <string>

namespace duckdb {
class DuckDB;
}

namespace scoter {

/// Adds Scoter to a database of your own, as `LOAD` does. `SET scoter_workers` then distributes a
/// connection's queries.
void load(duckdb::DuckDB& database);

/// The file that stock DuckDB can `LOAD`.
std::filesystem::path extension_path();

/// Scoter's version and DuckDB's. All processes of a cluster must have the same.
std::string version();

}  // namespace scoter
