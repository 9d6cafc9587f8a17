#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// DuckDB reads a folder with the columns of its first file, and casts the others' values to fit.
/// So this throws if a new Parquet file would give a column another type than an old one has. If
/// it `is_strict`, it also throws for other names, and for integers of another size.
void require_same_columns(ClientContext& context, const std::string& old_file,
                          const std::string& new_file, bool is_strict);

/// Throws unless the two paths inside `folder` are partitioned by the same keys.
void require_same_keys(const std::string& folder, const std::string& old_name,
                       const std::string& new_name);

}  // namespace scoter
