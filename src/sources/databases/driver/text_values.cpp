#include "sources/databases/driver/text_values.hpp"

#include <duckdb/common/exception/conversion_exception.hpp>

#include "sources/databases/driver/column_types.hpp"
#include "sources/databases/driver/spelling.hpp"

namespace scoter {

void refuse_value(const Sql& column, const std::string& value, std::string_view other_type) {
  constexpr size_t kMostShown = 60;
  const std::string shown =
      Value::StringIsValid(value) && value.size() <= kMostShown ? value : "a value";
  throw duckdb::ConversionException(
      "The column \"%s\" holds %s, which doesn't fit its type %s. To read it, %s", column.text,
      shown, column.type.ToString(), advice_to_attach(column.text, other_type));
}

void store_text(const Sql& column, Vector& vector, idx_t row, std::string_view text) {
  const bool is_text = vector.GetType().id() == LogicalTypeId::VARCHAR;
  if (is_text && !Value::StringIsValid(text.data(), text.size()))
    refuse_value(column, "text that isn't UTF-8", "BLOB");
  duckdb::FlatVector::GetData<duckdb::string_t>(vector)[row] =
      duckdb::StringVector::AddStringOrBlob(vector, text.data(), text.size());
}

std::string_view within_scale(const Sql& column, std::string_view text) {
  if (column.type.id() != LogicalTypeId::DECIMAL) return text;
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return text;
  const size_t end = point + 1 + static_cast<size_t>(scale_of(column.type));
  if (text.find_first_not_of('0', end) != std::string_view::npos)
    refuse_value(column, "a number with too many digits");
  return text.substr(0, end);
}

void refuse_other_columns() {
  throw duckdb::IOException("the statement has given other columns than when it was described");
}

void parse_texts(const Sql& column, Vector& texts, Vector& result, idx_t count) {
  std::string error;
  if (duckdb::VectorOperations::DefaultTryCast(texts, result, count, &error)) return;
  for (idx_t row = 0; row < count; ++row) {
    const Value text = texts.GetValue(row);
    if (!text.IsNull() && result.GetValue(row).IsNull()) refuse_value(column, text.ToSQLString());
  }
  refuse_value(column, "a value");
}

}  // namespace scoter
