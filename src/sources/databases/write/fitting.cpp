#include "sources/databases/write/fitting.hpp"

#include <duckdb/common/operator/cast_operators.hpp>

#include "sources/databases/driver/digits.hpp"

namespace scoter {

using duckdb::VectorOperations;

namespace {

[[noreturn]] void refuse_to_round(const LogicalType& type, const Value& value) {
  throw duckdb::InvalidInputException("as %s, %s would lose digits. Round or cast it",
                                      type.ToString(), value.ToString());
}

// DuckDB's own casts between these two are off in the last place.
void wide_decimals_as_doubles(Vector& values, Vector& fitted, idx_t count) {
  for (idx_t row = 0; row < count; ++row) {
    const Value value = values.GetValue(row);
    const auto number = value.IsNull() ? std::nullopt : exact_double(value.ToString());
    if (!number && !value.IsNull()) refuse_to_round(fitted.GetType(), value);
    fitted.SetValue(row, number ? Value::DOUBLE(*number) : Value());
  }
}

void truths_as_integers(Vector& texts, Vector& fitted, idx_t count) {
  using duckdb::string_t;
  Vector digits(LogicalTypeId::VARCHAR);
  duckdb::UnaryExecutor::Execute<string_t, string_t>(texts, digits, count, [](string_t text) {
    bool truth = false;
    return duckdb::TryCast::Operation(text, truth) ? string_t(truth ? "1" : "0") : text;
  });
  VectorOperations::DefaultCast(digits, fitted, count);
}

void require_kept(const SourceColumn& column, const Value& value) {
  if (value.IsNull()) return;
  if (value.type().id() == LogicalTypeId::LIST) {
    for (const Value& own : duckdb::ListValue::GetChildren(value)) require_kept(column, own);
  } else if (!column.stored.keeps(value)) {
    throw duckdb::InvalidInputException("%s doesn't fit %s", value.ToSQLString(),
                                        column.stored.type);
  }
}

}  // namespace

void cast_exactly(ClientContext& context, Vector& values, Vector& fitted, idx_t count) {
  const LogicalType& leaf = leaf_of(fitted.GetType());
  if (leaf.id() == LogicalTypeId::VARCHAR) {
    VectorOperations::Cast(context, values, fitted, count);
    return;
  }
  if (leaf == LogicalTypeId::DOUBLE && values.GetType().id() == LogicalTypeId::DECIMAL &&
      duckdb::DecimalType::GetWidth(values.GetType()) > std::numeric_limits<double>::digits10) {
    wide_decimals_as_doubles(values, fitted, count);
    return;
  }
  if (leaf.IsIntegral() && values.GetType() == LogicalTypeId::VARCHAR) {
    truths_as_integers(values, fitted, count);
    return;
  }
  VectorOperations::DefaultCast(values, fitted, count);
  Vector back(values.GetType());
  VectorOperations::DefaultCast(fitted, back, count);
  duckdb::SelectionVector changed(count);
  if (VectorOperations::DistinctFrom(values, back, nullptr, count, &changed, nullptr) > 0)
    refuse_to_round(fitted.GetType(), values.GetValue(changed.get_index(0)));
}

Fitting::Fitting(const Change& change)
    : read_(change.all_columns()), loaded_(read_), exact_(change.exact) {
  for (SourceColumn& column : loaded_) {
    if (column.is_sent_as_text || column.type.id() == LogicalTypeId::ENUM)
      column.type = LogicalTypeId::VARCHAR;
  }
}

void Fitting::fit(ClientContext& context, DataChunk& rows, DataChunk& fitted) const {
  fitted.Initialize(context, types_of(loaded_));
  fitted.SetCardinality(rows);
  for (size_t i = 0; i < read_.size(); ++i) {
    Vector values(rows.data[i]);
    const auto cast_to = [&](const LogicalType& type, bool is_exact) {
      if (values.GetType() == type) return;
      Vector cast(type);
      is_exact ? cast_exactly(context, values, cast, rows.size())
               : VectorOperations::Cast(context, values, cast, rows.size());
      values.ReferenceAndSetType(cast);
    };
    try {
      cast_to(read_[i].type, exact_.contains(i));
      for (idx_t row = 0; read_[i].stored.keeps && row < rows.size(); ++row)
        require_kept(read_[i], values.GetValue(row));
      // A column of numbers takes these too, and not only one of truths or of text.
      if (read_[i].is_sent_as_text && read_[i].type == LogicalTypeId::BOOLEAN)
        cast_to(LogicalTypeId::TINYINT, false);
      VectorOperations::Cast(context, values, fitted.data[i], rows.size());
    } catch (const duckdb::Exception& error) {
      refuse_to_store(read_[i].name, duckdb::ErrorData(error).RawMessage());
    }
  }
}

}  // namespace scoter
