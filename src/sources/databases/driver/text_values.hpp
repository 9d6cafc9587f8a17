// Values that a source sends as text.
#pragma once

#include "scoter/source.hpp"

namespace scoter {

/// Throws the error for a value that the column's DuckDB type can't hold, and the other can.
[[noreturn]] void refuse_value(const Sql& column, const std::string& value,
                               std::string_view other_type = "VARCHAR");
/// Stores text or bytes. Text must be UTF-8.
void store_text(const Sql& column, Vector& vector, idx_t row, std::string_view text);
/// The text itself, but throws for a number that DuckDB's cast to the column's DECIMAL would round.
std::string_view within_scale(const Sql& column, std::string_view text);
[[noreturn]] void refuse_other_columns();
/// Fills `result` from a vector of text, as DuckDB's casts read it.
void parse_texts(const Sql& column, Vector& texts, Vector& result, idx_t count);

}  // namespace scoter
