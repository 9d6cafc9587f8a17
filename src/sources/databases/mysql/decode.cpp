// MySQL's text forms of values.
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/driver/text_values.hpp"
#include "sources/databases/mysql/mysql.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;

bool is_text(const Sql& column) {
  return column.type.InternalType() == duckdb::PhysicalType::VARCHAR;
}

// The date of only zeros stands for none. One with a zero month or day fails when it is parsed.
bool is_no_date(const Sql& column, std::string_view text) {
  return (column.type.id() == Id::DATE || column.type.id() == Id::TIMESTAMP) &&
         text.find_first_not_of("0-: .") == std::string_view::npos;
}

void parse_seconds(const Sql& column, Vector& texts, Vector& times, idx_t count) {
  // A decimal's integer is then the microseconds.
  Vector seconds(decimal(18, 6));
  parse_texts(column, texts, seconds, count);
  times.Reinterpret(seconds);
}

}  // namespace

MySqlDecoder::MySqlDecoder(const std::vector<Sql>& columns, DataChunk& chunk)
    : columns_(columns), chunk_(chunk) {
  texts_.reserve(columns.size());
  for (const Sql& column : columns)
    texts_.emplace_back(is_text(column) ? column.type : Id::VARCHAR);
}

bool MySqlDecoder::has_room() const {
  constexpr size_t kMostBytes = size_t{8} << 20U;  // so that huge values come few at a time
  return rows_ < STANDARD_VECTOR_SIZE && bytes_ < kMostBytes;
}

void MySqlDecoder::add(char* const* values, const unsigned long* lengths) {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Sql& column = columns_[i];
    const std::string_view text(values[i], lengths[i]);
    if (!values[i] || is_no_date(column, text)) {
      duckdb::FlatVector::SetNull(texts_[i], rows_, true);
      continue;
    }
    store_text(column, texts_[i], rows_, within_scale(column, text));
    bytes_ += text.size();
  }
  ++rows_;
}

void MySqlDecoder::finish() {
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (is_text(columns_[i])) {
      chunk_.data[i].Reference(texts_[i]);
    } else if (columns_[i].type.id() == Id::TIMESTAMP_TZ) {
      parse_seconds(columns_[i], texts_[i], chunk_.data[i], rows_);
    } else {
      parse_texts(columns_[i], texts_[i], chunk_.data[i], rows_);
    }
  }
  chunk_.SetCardinality(rows_);
}

}  // namespace scoter
