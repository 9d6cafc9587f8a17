#pragma once

#include "scoter/duckdb.hpp"
#include "scoter/statement.hpp"
#include "session/controlled.hpp"

namespace scoter {

Statement::Kind kind_of(const duckdb::SQLStatement& statement);
void require_one_statement(size_t count);

/// A PIVOT without IN must read its values first, because they are its columns. Gives what is left.
duckdb::unique_ptr<duckdb::SQLStatement> find_pivot_columns(
    const Controlled& controlled, duckdb::unique_ptr<duckdb::SQLStatement> statement);

}  // namespace scoter
