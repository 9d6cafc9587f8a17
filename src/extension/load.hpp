#pragma once

namespace duckdb {
class ExtensionLoader;
}

namespace scoter {

/// Adds Scoter's settings, table functions and optimizer hook to a database.
void register_extension(duckdb::ExtensionLoader& loader);

}  // namespace scoter
