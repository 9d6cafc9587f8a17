#include "sources/databases/driver/text_values.hpp"

#include <duckdb/common/exception/conversion_exception.hpp>

#include "sources/databases/driver/column_types.hpp"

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
