#pragma once

#include "scoter/duckdb.hpp"
#include "scoter/statement.hpp"

namespace scoter {

Statement::Kind kind_of(const duckdb::SQLStatement& statement);
void require_one_statement(size_t count);

}  // namespace scoter
