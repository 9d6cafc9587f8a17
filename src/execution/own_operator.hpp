#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

using MakePhysical = std::function<duckdb::PhysicalOperator&(duckdb::PhysicalPlanGenerator&)>;

/// Stands in DuckDB's logical plan for a physical operator, which then gets its children's.
OwnedOperator own_operator(std::string name, Types types, idx_t table_index, MakePhysical make);

}  // namespace scoter
