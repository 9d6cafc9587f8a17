// Which values of a column lie in which part of a scan's files.
#pragma once

#include "scoter/table.hpp"
#include "sources/files/read/split.hpp"

namespace scoter {

/// Where a file stores a column of the scan as it is, among its own. Null for by name and type.
using FindColumn = std::function<std::optional<size_t>(const Split&, idx_t column)>;

/// From the footers of Parquet files.
Extents extents_in_footers(ClientContext& context, const duckdb::LogicalGet& get, idx_t column,
                           const std::vector<Split>& files, const FindColumn& find);

/// Looks at the files' paths, or else at their footers.
Extents extents_of(ClientContext& context, const duckdb::LogicalGet& get, idx_t column,
                   const std::vector<Split>& files);

}  // namespace scoter
