#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// scoter_tasks(), scoter_remote_queries(), scoter_rules() and scoter_workers().
void register_table_functions(duckdb::ExtensionLoader& loader);

}  // namespace scoter
