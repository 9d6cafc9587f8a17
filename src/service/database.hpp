// Sets up the DuckDB of a head, a worker or a server.
#pragma once

#include "base/connection.hpp"

namespace scoter {

/// Opens a database, with httpfs loaded if that is installed. conda-forge's build of it has no
/// signature, so unsigned extensions are allowed for that moment, and then as `allows_unsigned`
/// says.
duckdb::DuckDB open_with_httpfs(const std::string& path, duckdb::DBConfig& config,
                                bool allows_unsigned);

/// Throws if a URL could lead out of the folder that it begins with.
void refuse_to_climb(const std::string& url);

/// Lets a database reach only files below these folders and URLs, for good.
void confine(duckdb::Connection& connection, const std::vector<std::string>& folders);

}  // namespace scoter
