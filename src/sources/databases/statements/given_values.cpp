#include "sources/databases/statements/given_values.hpp"

#include <duckdb/common/exception/conversion_exception.hpp>
#include <duckdb/common/multi_file/multi_file_states.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/function/table/read_csv.hpp>

#include "scoter/expression.hpp"
#include "sources/databases/catalog/schema.hpp"
#include "sources/databases/write/fitting.hpp"

namespace scoter {
namespace {

using duckdb::BoundCastExpression;
using duckdb::ExpressionExecutor;

// And not the user's. That of cast_to_type() has the same type, but its own place in the statement.
bool is_binders_cast(const Expression& value, const SourceColumn& column) {
  if (value.type != ExpressionType::OPERATOR_CAST) return false;
  const duckdb::optional_idx inner = value.Cast<BoundCastExpression>().child->GetQueryLocation();
  return is_declared_type(value.return_type, column) &&
         (!inner.IsValid() || value.GetQueryLocation() == inner);
}

LogicalType in_text(const LogicalType& type) {
  return type.id() == LogicalTypeId::LIST
             ? LogicalType::LIST(in_text(duckdb::ListType::GetChildType(type)))
             : LogicalTypeId::VARCHAR;
}

// A type in which values of both of these reach the column.
LogicalType for_both(const LogicalType& one, const LogicalType& other, const SourceColumn& column,
                     const WritingDialect& dialect) {
  if (one == other) return one;
  if (const auto text = dialect.type_to_send(column, in_text(column.type))) return *text;
  if (!one.IsNumeric() || !other.IsNumeric()) return column.type;
  return dialect.type_to_send(column, LogicalTypeId::DOUBLE).value_or(column.type);
}

OwnedExpression edited(ClientContext& context, const char* function, OwnedExpression text,
                       const std::string& part, const std::string& other) {
  duckdb::vector<OwnedExpression> arguments;
  arguments.push_back(std::move(text));
  arguments.push_back(make_uniq<duckdb::BoundConstantExpression>(part));
  arguments.push_back(make_uniq<duckdb::BoundConstantExpression>(other));
  return bind_scalar(context, function, std::move(arguments));
}

const Expression& as_given(const OwnedExpression& value, const SourceColumn& column) {
  return is_binders_cast(*value, column) ? *value->Cast<BoundCastExpression>().child : *value;
}

// The error of a constant that has no value of its type.
std::optional<std::string> failure_of(ClientContext& context, const Expression& value) try {
  if (value.type == ExpressionType::OPERATOR_CAST && value.IsFoldable())
    ExpressionExecutor::EvaluateScalar(context, value);
  return std::nullopt;
} catch (const duckdb::ConversionException& error) {
  return duckdb::ErrorData(error).RawMessage();
}

OwnedExpression sent_as(ClientContext& context, const Expression& value, const LogicalType& own,
                        const LogicalType& type) {
  OwnedExpression sent = value.Copy();
  if (own.IsJSONType()) sent = BoundCastExpression::AddCastToType(context, std::move(sent), own);
  if (!sent->IsFoldable())
    return BoundCastExpression::AddCastToType(context, std::move(sent), type);
  Vector constant(ExpressionExecutor::EvaluateScalar(context, *sent));
  Vector cast(type);
  cast_exactly(context, constant, cast, 1);
  return make_uniq<duckdb::BoundConstantExpression>(cast.GetValue(0));
}

}  // namespace

// A constant keeps its cast if that works, as a source could compute few of them.
void uncast(ClientContext& context, OwnedExpression& value, const SourceColumn& column,
            const WritingDialect& dialect) {
  if (is_binders_cast(*value, column) &&
      (!value->IsFoldable() || failure_of(context, *value) ||
       dialect.type_to_send(column, as_given(value, column).return_type)))
    value = std::move(value->Cast<BoundCastExpression>().child);
}

OwnedExpression all_digits_in(ClientContext& context, duckdb::LogicalGet& files, size_t place,
                              const SourceColumn& column, const WritingDialect& dialect) {
  auto* bound = dynamic_cast<duckdb::MultiFileBindData*>(files.bind_data.get());
  const idx_t index = files.GetColumnIds()[place].GetPrimaryIndex();
  if (!bound || index >= bound->types.size()) return nullptr;
  const auto* csv = dynamic_cast<duckdb::ReadCSVData*>(bound->bind_data.get());
  // Only Parquet has types of its own.
  const LogicalType type = bound->initial_reader && !csv
                               ? bound->initial_reader->columns.at(index).type
                               : in_text(column.type);
  if (!dialect.type_to_send(column, type)) return nullptr;
  files.returned_types[index] = bound->types[index] = bound->columns[index].type = type;
  OwnedExpression value =
      make_uniq<duckdb::BoundColumnRefExpression>(type, ColumnBinding(files.table_index, place));
  if (!csv || type.IsNested()) return value;
  if (const char mark = csv->options.thousands_separator; mark != '\0')
    value = edited(context, "replace", std::move(value), {mark}, "");
  // They swap, so that a point makes it no number.
  const std::string& point = csv->options.decimal_separator;
  if (point == ".") return value;
  return edited(context, "translate", std::move(value), point + ".", "." + point);
}

bool takes_default(const duckdb::LogicalExpressionGet& list, size_t place,
                   const SourceColumn& column) {
  const auto is_default = [&](const auto& row) {
    return row[place]->GetAlias() == kSourceDefault ||
           as_given(row[place], column).GetAlias() == kSourceDefault;
  };
  if (std::ranges::all_of(list.expressions, is_default)) return true;
  if (std::ranges::none_of(list.expressions, is_default)) return false;
  throw duckdb::BinderException(
      "Only the source knows the default of \"%s\", so either all rows take it or none",
      column.name);
}

void recast(ClientContext& context, duckdb::LogicalExpressionGet& list, size_t place,
            const SourceColumn& column, const WritingDialect& dialect) {
  std::optional<LogicalType> common;
  for (const auto& row : list.expressions) {
    const LogicalType& given = as_given(row[place], column).return_type;
    if (given == LogicalTypeId::SQLNULL) continue;
    const LogicalType own = dialect.type_to_send(column, given).value_or(column.type);
    common = for_both(common.value_or(own), own, column, dialect);
  }
  const LogicalType& type = list.expr_types[place] = common.value_or(column.type);
  for (auto& row : list.expressions) {
    OwnedExpression& value = row[place];
    if (const auto own = dialect.type_to_send(column, as_given(value, column).return_type)) {
      try {
        value = sent_as(context, as_given(value, column), *own, type);
      } catch (const duckdb::Exception& error) {
        refuse_to_store(column.name, duckdb::ErrorData(error).RawMessage());
      }
    } else if (type != column.type) {
      value = BoundCastExpression::AddCastToType(context, std::move(value), type);
    }
    if (const auto error = failure_of(context, *value)) refuse_to_store(column.name, *error);
  }
}

}  // namespace scoter
