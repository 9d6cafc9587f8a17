#pragma once

#include <ostream>

#include "scoter/duckdb.hpp"

namespace scoter::cli {

/// Prints the rows of a query as a `table`, as `csv` or as `json`. Other results print nothing.
void print(duckdb::MaterializedQueryResult& result, const std::string& format,
           ClientContext& context, std::ostream& out);

}  // namespace scoter::cli
