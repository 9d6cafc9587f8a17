#pragma once

#include "server/file_access.hpp"

namespace scoter {

/// No later connection to the database can reach files beyond what the options allow, attach, load
/// extensions, see secrets, or change a setting other than some of its own.
std::shared_ptr<const FileAccess> confine_clients(duckdb::Connection& connection,
                                                  const ServerOptions& options);

}  // namespace scoter
