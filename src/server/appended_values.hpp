#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Throws where an INSERT BY NAME into this table would drop a part of a value: the fraction of a
/// number, the time of a day, or a field. A client sees no cast, and often chose no type.
void require_whole_values(ClientContext& context, const duckdb::ColumnDataCollection& rows,
                          const duckdb::vector<std::string>& names,
                          const duckdb::CatalogEntry& table);

}  // namespace scoter
