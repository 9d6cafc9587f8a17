// SQLite's values as those of DuckDB's types. None may be NULL. These throw the error that names
// `column` if a value doesn't fit.
#pragma once

#include <sqlite3.h>

#include "scoter/source.hpp"

namespace scoter {

/// The bytes of text or a blob, or the digits of a number.
std::string_view text_of(sqlite3_value* value);
/// The same, with all digits of a REAL.
std::string whole_text_of(sqlite3_value* value);

int64_t integer_in(sqlite3_value* value, std::string_view column);
double real_in(sqlite3_value* value, std::string_view column);
std::string_view text_in(sqlite3_value* value, std::string_view column);
// Since 1970, from ISO text, a Julian day or Unix seconds.
int64_t micros_in(sqlite3_value* value, std::string_view column);
int64_t days_in(sqlite3_value* value, std::string_view column);

/// Takes a value of a result, which may be NULL.
void store_sqlite_value(const Sql& column, sqlite3_value* value, Vector& vector, idx_t row);

}  // namespace scoter
