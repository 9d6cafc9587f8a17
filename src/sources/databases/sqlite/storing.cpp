#include "sources/databases/sqlite/storing.hpp"

#include <cmath>

#include "sources/databases/driver/digits.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/sqlite/values.hpp"

namespace scoter {
namespace {

// SQLite's own functions know the years 0 to 9999.
std::string iso_to_store(const Value& time, std::string_view column) {
  if (auto text = iso_text(time)) return std::move(*text);
  refuse_to_store(std::string(column), "SQLite has no such year as that of " + time.ToString());
}

// The text of the number that SQLite would make of a text, if any.
std::optional<std::string> as_stored_number(sqlite3_value* value) {
  if (sqlite3_value_type(value) != SQLITE_TEXT) return std::nullopt;
  const std::unique_ptr<sqlite3_value, decltype(&sqlite3_value_free)> copy(sqlite3_value_dup(value),
                                                                           sqlite3_value_free);
  if (!copy) throw std::bad_alloc();
  if (sqlite3_value_numeric_type(copy.get()) == SQLITE_TEXT) return std::nullopt;
  const std::string text = whole_text_of(copy.get());
  const auto whole = exact_integer(text);
  return whole ? std::to_string(*whole) : text;
}

[[noreturn]] void refuse_as_number(sqlite3_value* text, const std::string& number,
                                   std::string_view column) {
  refuse_to_store(
      std::string(column),
      std::format("by its declared type, SQLite would make the number {} of the text {}", number,
                  quoted(std::string(text_of(text)), '\'')));
}

}  // namespace

std::string day_to_store(sqlite3_value* days, std::string_view column) {
  return iso_to_store(Value::DATE(duckdb::date_t(sqlite3_value_int(days))), column);
}

std::string time_to_store(sqlite3_value* micros, std::string_view column) {
  return iso_to_store(Value::TIMESTAMP(duckdb::timestamp_t(sqlite3_value_int64(micros))), column);
}

SqliteNumber number_to_store(sqlite3_value* value, std::string_view column) {
  const int found = sqlite3_value_type(value);
  if (found == SQLITE_INTEGER) return int64_t{sqlite3_value_int64(value)};
  if (found == SQLITE_FLOAT) return sqlite3_value_double(value);
  const std::string text(text_of(value));
  const bool is_from_a_double = text.find_first_of("eE") != std::string::npos;
  if (const auto whole = exact_integer(text); whole && !is_from_a_double) return *whole;
  if (const auto number = exact_double(text); number && !std::isnan(*number)) return *number;
  refuse_to_store(std::string(column),
                  quoted(text, '\'') + " is no number, or would lose digits as one of SQLite's");
}

sqlite3_value* text_to_store(sqlite3_value* value, std::string_view column) {
  if (const auto number = as_stored_number(value)) refuse_as_number(value, *number, column);
  return value;
}

sqlite3_value* text_or_number_to_store(sqlite3_value* value, std::string_view column) {
  const auto number = as_stored_number(value);
  if (!number) return value;
  std::string_view text = text_of(value);
  if (text.find('.') != std::string_view::npos && text != number) {
    text = text.substr(0, text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.remove_suffix(1);
  }
  if (text != number) refuse_as_number(value, *number, column);
  return value;
}

}  // namespace scoter
