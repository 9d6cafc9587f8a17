// What the dialects have in common.
#pragma once

#include "base/text.hpp"
#include "scoter/source.hpp"

namespace scoter {

/// A wider decimal keeps a declared scale up to this, which leaves 20 digits before the point.
constexpr int kMostKeptScale = 18;

/// Of terms, or of pieces of SQL.
Types types_of(const auto& columns) {
  Types types;
  for (const auto& column : columns) types.push_back(column.type);
  return types;
}

LogicalType decimal(int width, int scale);
LogicalType enum_of(const std::vector<std::string>& labels);
/// Of any type but a list, or of a list's innermost values.
const LogicalType& leaf_of(const LogicalType& type);

/// Between two of `mark`, with each inner one doubled.
inline std::string quoted(const std::string& text, char mark) {
  return duckdb::KeywordHelper::WriteQuoted(text, mark);
}
/// `key=value` for those of the keys that are set.
std::string pairs_of(const Credentials& options, std::initializer_list<const char*> keys);

/// The Lookup that compares the bare column.
std::string plain_lookup(const std::string& column, const std::string& comparison,
                         const std::vector<Sql>& values);

/// The operation "sum distinct" as "sum" and "DISTINCT ", and any other as itself and "".
std::pair<std::string, std::string> aggregate_parts(const std::string& operation);

bool is_comparison(const std::string& operation);
/// An inequality, a key of an ORDER BY, min or max.
bool is_ordering(const std::string& operation);
bool is_arithmetic(const std::string& operation);
/// A signed integer of up to 64 bits.
bool is_plain_integer(const LogicalType& type);
/// The digits before the point that any value of an integer or DECIMAL type may need.
int whole_digits(const LogicalType& type);
/// 0 for integers.
int scale_of(const LogicalType& type);
/// Whether a cast between integer and DECIMAL types keeps all digits after the point.
bool is_exact_cast(const LogicalType& from, const LogicalType& to);
/// Whether it also can't overflow.
bool is_widening(const LogicalType& from, const LogicalType& to);
/// The date or timestamp as ISO text, if its year has four digits.
std::optional<std::string> iso_text(const Value& value);

}  // namespace scoter
