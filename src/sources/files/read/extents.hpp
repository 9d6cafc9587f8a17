// Which values of a column lie in which part of a scan's files.
#pragma once

#include "scoter/table.hpp"
#include "sources/files/read/split.hpp"

namespace scoter {

/// Looks at the files' paths, or else at their footers.
Extents extents_of(ClientContext& context, const duckdb::LogicalGet& get, idx_t column,
                   const std::vector<Split>& files);

}  // namespace scoter
