#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Adds `scoter_plugins`, which loads a file or a list of files.
void register_plugins_setting(duckdb::DBConfig& config);

}  // namespace scoter
