// Values on their way into a column of SQLite. Each function throws if that would change them.
#pragma once

#include <variant>

#include "sources/databases/sqlite/sqlite.hpp"

namespace scoter {

using SqliteNumber = std::variant<int64_t, double>;

/// The reverse of `days_in` and `micros_in`.
std::string day_to_store(sqlite3_value* days, std::string_view column);
std::string time_to_store(sqlite3_value* micros, std::string_view column);
/// From a number or its text.
SqliteNumber number_to_store(sqlite3_value* value, std::string_view column);
/// For a column whose declared type, such as STRING, makes numbers of text that looks like one.
sqlite3_value* text_to_store(sqlite3_value* value, std::string_view column);
/// The same, but such a number may stand for its text if it lacks only zeros after the point.
sqlite3_value* text_or_number_to_store(sqlite3_value* value, std::string_view column);

}  // namespace scoter
