// The SQLite source.
#pragma once

#include <sqlite3.h>

#include "scoter/source.hpp"

namespace scoter {

const Dialect& sqlite_dialect();
/// A column with this declared type.
SourceColumn sqlite_column(const std::string& name, const std::string& declared,
                           bool sorts_as_utf8);
/// Adds the functions that the dialect uses. A column of SQLite can hold anything, and they fail
/// where it doesn't hold what it declares, or where SQLite would compute otherwise than DuckDB.
void add_exact_functions(sqlite3* database);

}  // namespace scoter
