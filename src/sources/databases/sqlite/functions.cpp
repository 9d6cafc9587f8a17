#include <charconv>
#include <cmath>
#include <duckdb/common/types/hugeint.hpp>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/sqlite/sqlite.hpp"
#include "sources/databases/sqlite/storing.hpp"
#include "sources/databases/sqlite/values.hpp"

namespace scoter {
namespace {

void give(sqlite3_context* call, double number) { sqlite3_result_double(call, number); }
void give(sqlite3_context* call, int64_t number) { sqlite3_result_int64(call, number); }
void give(sqlite3_context* call, sqlite3_value* value) { sqlite3_result_value(call, value); }
void give(sqlite3_context* call, std::string_view text) {
  sqlite3_result_text64(call, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}
void give(sqlite3_context* call, const SqliteNumber& number) {
  std::visit([&](auto own) { give(call, own); }, number);
}

// (value, name of its column)
template <auto Convert>
void checked(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) try {
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL) return;
  give(call, Convert(arguments[0], text_of(arguments[1])));
} catch (const std::exception& error) {
  sqlite3_result_error(call, duckdb::ErrorData(error).RawMessage().c_str(), -1);
  sqlite3_result_error_code(call, SQLITE_MISMATCH);
}

void no_overflow(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  const int found = sqlite3_value_type(arguments[0]);
  if (found == SQLITE_INTEGER) {
    sqlite3_result_value(call, arguments[0]);
  } else if (found != SQLITE_NULL) {
    sqlite3_result_error(call, "a result doesn't fit 64 bits", -1);
  }
}

void as_text(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL) return;
  give(call, whole_text_of(arguments[0]));
}

// SQLite doesn't always find the nearest double for a constant.
void parse_double(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  const std::string_view text = text_of(arguments[0]);
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  sqlite3_result_double(call, number);
}

// (text, pattern) with `!` as the escape. SQLite's own ignores case, and stops at a zero byte.
void like(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  if (sqlite3_value_type(arguments[0]) == SQLITE_NULL) return;
  const std::string_view text = text_of(arguments[0]);
  const std::string_view pattern = text_of(arguments[1]);
  const auto after_letter = [&](size_t at) {
    ++at;
    while (at < text.size() && (static_cast<uint8_t>(text[at]) & 0xC0U) == 0x80U) ++at;
    return at;
  };
  size_t t = 0;
  size_t p = 0;
  std::optional<std::pair<size_t, size_t>>
      retry;  // where the last % ended in the text and the pattern
  while (t < text.size()) {
    const size_t plain = p + (p < pattern.size() && pattern[p] == '!' ? 1 : 0);
    if (p < pattern.size() && pattern[p] == '%') {
      retry = {t, ++p};
    } else if (p < pattern.size() && pattern[p] == '_') {
      t = after_letter(t);
      ++p;
    } else if (plain < pattern.size() && pattern[plain] == text[t]) {
      ++t;
      p = plain + 1;
    } else if (retry) {
      t = retry->first = after_letter(retry->first);
      p = retry->second;
    } else {
      break;
    }
  }
  sqlite3_result_int(
      call, t == text.size() && pattern.find_first_not_of('%', p) == std::string_view::npos);
}

struct Sum {
  int64_t upper;
  uint64_t lower;
  double real;
  int storage_class;  // 0 before the first value
};

void add(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  auto* sum = static_cast<Sum*>(sqlite3_aggregate_context(call, sizeof(Sum)));
  const int found = sqlite3_value_type(arguments[0]);
  if (!sum || found == SQLITE_NULL) return;
  sum->storage_class = found;
  sum->real += sqlite3_value_double(arguments[0]);
  const int64_t value = sqlite3_value_int64(arguments[0]);
  const bool carries =
      __builtin_add_overflow(sum->lower, static_cast<uint64_t>(value), &sum->lower);
  sum->upper += (carries ? 1 : 0) - (value < 0 ? 1 : 0);
}

// Past 64 bits, where SQLite's own sum fails, the result is text: fit to be read, but no more.
void finish_sum(sqlite3_context* call) {
  const auto* sum = static_cast<const Sum*>(sqlite3_aggregate_context(call, 0));
  if (!sum || sum->storage_class == 0) return;
  const duckdb::hugeint_t whole(sum->upper, sum->lower);
  if (sum->storage_class == SQLITE_FLOAT && std::isnan(sum->real)) {
    sqlite3_result_error(call, "a sum is NaN, which SQLite can't hold", -1);
  } else if (sum->storage_class == SQLITE_FLOAT) {
    sqlite3_result_double(call, sum->real);
  } else if (int64_t small = 0; duckdb::Hugeint::TryCast(whole, small)) {
    sqlite3_result_int64(call, small);
  } else {
    sqlite3_result_text(call, whole.ToString().c_str(), -1, SQLITE_TRANSIENT);
  }
}

}  // namespace

void add_exact_functions(sqlite3* database) {
  constexpr int kFlags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
  const auto define = [&](const char* name, int arguments, auto* function) {
    sqlite3_create_function(database, name, arguments, kFlags, nullptr, function, nullptr, nullptr);
  };
  define("only_integer", 2, checked<integer_in>);
  define("only_real", 2, checked<real_in>);
  define("only_text", 2, checked<text_in>);
  define("as_days", 2, checked<days_in>);
  define("as_micros", 2, checked<micros_in>);
  define("day_text", 2, checked<day_to_store>);
  define("time_text", 2, checked<time_to_store>);
  define("exact_number", 2, checked<number_to_store>);
  define("no_number", 2, checked<text_to_store>);
  define("same_as_number", 2, checked<text_or_number_to_store>);
  define("as_text", 1, as_text);
  define("no_overflow", 1, no_overflow);
  define("exact_real", 1, parse_double);
  define("exact_like", 2, like);
  sqlite3_create_function(database, "exact_sum", 1, kFlags, nullptr, nullptr, add, finish_sum);
}

}  // namespace scoter
