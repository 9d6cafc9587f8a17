#pragma once

#include "scoter/source.hpp"

namespace scoter {

void add_postgres(duckdb::DatabaseInstance& database);
void add_mysql(duckdb::DatabaseInstance& database);
void add_sqlite(duckdb::DatabaseInstance& database);

}  // namespace scoter
