#pragma once

#include "sources/databases/connections/pool.hpp"
#include "sources/databases/driver/column_types.hpp"

namespace scoter {

/// Shows a source's schemas and tables to DuckDB. Each statement looks them up anew.
duckdb::unique_ptr<duckdb::Catalog> make_catalog(duckdb::AttachedDatabase& database,
                                                 std::string type, std::shared_ptr<Pool> pool,
                                                 ColumnTypes types);
duckdb::unique_ptr<duckdb::TransactionManager> make_transactions(
    duckdb::AttachedDatabase& database);
/// Nothing unless the catalog is a source's.
std::optional<Attachment> source_of(const duckdb::Catalog& catalog);

}  // namespace scoter
