#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// `scoter_queries`, `scoter_cancel` and `scoter_page`.
void register_query_functions(duckdb::ExtensionLoader& loader);

}  // namespace scoter
