#pragma once

#include "sources/databases/connections/pool.hpp"
#include "sources/databases/driver/column_types.hpp"

namespace scoter {

/// Shows a source's schemas and tables to DuckDB, read-only. Each statement looks them up anew.
duckdb::unique_ptr<duckdb::Catalog> make_catalog(duckdb::AttachedDatabase& database,
                                                 std::string type, std::shared_ptr<Pool> pool,
                                                 ColumnTypes types);
duckdb::unique_ptr<duckdb::TransactionManager> make_transactions(
    duckdb::AttachedDatabase& database);

}  // namespace scoter
