// Table functions whose few rows are made at once.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

using Row = std::vector<Value>;
/// Gets the function's arguments.
using Lister = std::function<std::vector<Row>(ClientContext&, const Row&)>;

void add_listing(duckdb::ExtensionLoader& loader, const std::string& name, Lister rows,
                 std::vector<std::pair<std::string, LogicalType>> columns,
                 const Types& arguments = {});

/// Whether a plan reads such functions, and nothing else.
bool reads_only_listings(const LogicalOperator& plan);

inline Value number(uint64_t value) { return Value::BIGINT(static_cast<int64_t>(value)); }

}  // namespace scoter
