#include "sources/databases/sqlite/values.hpp"

#include <cmath>
#include <duckdb/common/types/time.hpp>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/driver/text_values.hpp"

namespace scoter {
namespace {

using duckdb::FlatVector;
using Id = LogicalTypeId;

constexpr int64_t kDay = duckdb::Interval::MICROS_PER_DAY;

bool is_number(sqlite3_value* value) {
  return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

[[noreturn]] void refuse(sqlite3_value* value, std::string_view column, const LogicalType& type,
                         std::string_view other_type = "VARCHAR") {
  const bool is_bare = is_number(value);
  const std::string text(text_of(value));
  refuse_value({std::string(column), type}, is_bare ? text : quoted(text, '\''), other_type);
}

// Numbers are told apart as by SQLite's own modifier 'auto', but a Julian day before the year 0
// counts as seconds.
std::optional<int64_t> time_of(sqlite3_value* value) {
  constexpr double kJulian1970 = 2'440'587.5;
  constexpr double kFirstDay = -719'528;  // of the year 0
  constexpr double kEndDay = 2'932'897;   // of the year 9999
  constexpr double kDaySeconds = 86'400;
  if (!is_number(value)) {
    const std::string_view text = text_of(value);
    duckdb::timestamp_t time;
    int32_t nanos = 0;
    const bool fits =
        duckdb::Timestamp::TryConvertTimestamp(text.data(), text.size(), time, true, &nanos) ==
        duckdb::TimestampCastResult::SUCCESS;
    return fits && nanos == 0 && duckdb::Timestamp::IsFinite(time) ? std::optional(time.value)
                                                                   : std::nullopt;
  }
  const double number = sqlite3_value_double(value);
  // As SQLite rounds it: a double holds no more than milliseconds of it.
  if (const double days = number - kJulian1970; days >= kFirstDay && days < kEndDay)
    return std::llround(days * kDaySeconds * 1e3) * 1000;
  if (number < kFirstDay * kDaySeconds || number >= kEndDay * kDaySeconds) return std::nullopt;
  const double whole = std::floor(number);
  return (static_cast<int64_t>(whole) * 1'000'000) + std::llround((number - whole) * 1e6);
}

// DuckDB's cast would also take a timestamp, and drop an offset or nanoseconds.
duckdb::dtime_t time_of_day_in(sqlite3_value* value, std::string_view column) {
  if (is_number(value)) refuse(value, column, Id::TIME);
  const std::string_view text = text_of(value);
  duckdb::dtime_t time;
  idx_t end = 0;
  int32_t nanos = 0;
  if (text.find_first_not_of("0123456789:.") != std::string_view::npos ||
      !duckdb::Time::TryConvertTime(text.data(), text.size(), end, time, false, &nanos) ||
      nanos != 0 || end != text.size())
    refuse(value, column, Id::TIME);
  return time;
}

}  // namespace

std::string_view text_of(sqlite3_value* value) {
  const void* bytes = sqlite3_value_type(value) == SQLITE_BLOB ? sqlite3_value_blob(value)
                                                               : sqlite3_value_text(value);
  if (!bytes) return "";
  return {static_cast<const char*>(bytes), static_cast<size_t>(sqlite3_value_bytes(value))};
}

std::string whole_text_of(sqlite3_value* value) {
  return sqlite3_value_type(value) == SQLITE_FLOAT
             ? Value::DOUBLE(sqlite3_value_double(value)).ToString()
             : std::string(text_of(value));
}

int64_t integer_in(sqlite3_value* value, std::string_view column) {
  if (sqlite3_value_type(value) != SQLITE_INTEGER)
    refuse(value, column, Id::BIGINT, is_number(value) ? "DOUBLE" : "VARCHAR");
  return sqlite3_value_int64(value);
}

double real_in(sqlite3_value* value, std::string_view column) {
  if (!is_number(value)) refuse(value, column, Id::DOUBLE);
  const double number = sqlite3_value_double(value);
  if (sqlite3_value_type(value) == SQLITE_INTEGER &&
      static_cast<__int128_t>(number) != sqlite3_value_int64(value))
    refuse(value, column, Id::DOUBLE, "DECIMAL(38, 9)");
  return number;
}

std::string_view text_in(sqlite3_value* value, std::string_view column) {
  if (is_number(value)) refuse(value, column, Id::VARCHAR);
  return text_of(value);
}

int64_t micros_in(sqlite3_value* value, std::string_view column) {
  const auto time = time_of(value);
  if (!time)
    refuse(value, column, Id::TIMESTAMP,
           sqlite3_value_type(value) == SQLITE_INTEGER ? "BIGINT" : "VARCHAR");
  return *time;
}

int64_t days_in(sqlite3_value* value, std::string_view column) {
  const auto time = time_of(value);
  if (!time || *time % kDay != 0)
    refuse(value, column, Id::DATE, time && !is_number(value) ? "TIMESTAMP" : "VARCHAR");
  return *time / kDay;
}

void store_sqlite_value(const Sql& column, sqlite3_value* value, Vector& vector, idx_t row) {
  if (sqlite3_value_type(value) == SQLITE_NULL) {
    FlatVector::SetNull(vector, row, true);
    return;
  }
  switch (column.type.id()) {
    case Id::BIGINT:
    case Id::TIMESTAMP:
    case Id::TIMESTAMP_TZ:
      FlatVector::GetData<int64_t>(vector)[row] = integer_in(value, column.text);
      break;
    case Id::DATE:
      FlatVector::GetData<int32_t>(vector)[row] = sqlite3_value_int(value);
      break;
    case Id::DOUBLE:
      FlatVector::GetData<double>(vector)[row] = real_in(value, column.text);
      break;
    case Id::TIME:
      FlatVector::GetData<duckdb::dtime_t>(vector)[row] = time_of_day_in(value, column.text);
      break;
    case Id::VARCHAR:
    case Id::BLOB:
      if (is_number(value)) refuse(value, column.text, column.type);
      store_text(column, vector, row, text_of(value));
      break;
    default:  // a computed truth or integer, which is text if it needs more than 64 bits
      vector.SetValue(row, is_number(value) ? Value::BIGINT(sqlite3_value_int64(value))
                                            : Value(std::string(text_of(value))));
  }
}

}  // namespace scoter
