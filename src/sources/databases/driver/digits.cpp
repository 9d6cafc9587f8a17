#include "sources/databases/driver/digits.hpp"

#include <duckdb/common/operator/cast_operators.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {
namespace {

std::string significant_digits(std::string_view text) {
  std::string digits;
  std::ranges::copy_if(text.substr(0, text.find_first_of("eE")), std::back_inserter(digits),
                       duckdb::StringUtil::CharacterIsDigit);
  digits.erase(0, digits.find_first_not_of('0'));
  return digits.erase(digits.find_last_not_of('0') + 1);
}

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number = 0;
  const duckdb::string_t given(text.data(), static_cast<uint32_t>(text.size()));
  return duckdb::TryCast::Operation(given, number, false) ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<int64_t> exact_integer(std::string_view text) {
  const auto number = number_in<int64_t>(text);
  const bool fits =
      number && significant_digits(std::to_string(*number)) == significant_digits(text);
  return fits ? number : std::nullopt;
}

std::optional<double> exact_double(std::string_view text) {
  const auto number = number_in<double>(text);
  const std::string digits = significant_digits(text);
  if (!number || digits.empty()) return number;
  // The shortest text of a power of two may not be the nearest of its length.
  const bool fits =
      significant_digits(Value::DOUBLE(*number).ToString()) == digits ||
      significant_digits(std::format("{:.{}e}", *number, digits.size() - 1)) == digits;
  return fits ? number : std::nullopt;
}

}  // namespace scoter
