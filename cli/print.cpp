#include "print.hpp"

#include <cmath>
#include <duckdb/common/box_renderer.hpp>
#include <nlohmann/json.hpp>

namespace scoter::cli {
namespace {

using Result = duckdb::MaterializedQueryResult;
using Row = std::vector<Value>;

void for_each_row(Result& result, const std::function<void(const Row&)>& visit) {
  Row values(result.ColumnCount());
  for (const auto& chunk : result.Collection().Chunks()) {
    for (idx_t row = 0; row < chunk.size(); ++row) {
      for (idx_t i = 0; i < values.size(); ++i) values[i] = chunk.GetValue(i, row);
      visit(values);
    }
  }
}

// Through the connection's casts, which know its time zone.
std::string text_of(const Value& value, ClientContext& context) {
  return duckdb::StringValue::Get(value.CastAs(context, LogicalTypeId::VARCHAR));
}

void print_table(Result& result, ClientContext& context, std::ostream& out) {
  duckdb::BoxRendererConfig whole;
  whole.max_rows = whole.max_width = whole.max_col_width = std::numeric_limits<int32_t>::max();
  out << duckdb::BoxRenderer(whole).ToString(context, result.names, result.Collection());
}

// NULL is an empty field, and empty text is quoted.
void print_csv(Result& result, ClientContext& context, std::ostream& out) {
  const auto print_row = [&](const Row& row) {
    for (size_t i = 0; i < row.size(); ++i) {
      if (i > 0) out << ',';
      if (row[i].IsNull()) continue;
      const std::string text = text_of(row[i], context);
      const bool is_plain = !text.empty() && text.find_first_of(",\"\r\n") == std::string::npos;
      out << (is_plain ? text : duckdb::KeywordHelper::WriteQuoted(text, '"'));
    }
    out << '\n';
  };
  print_row({result.names.begin(), result.names.end()});
  for_each_row(result, print_row);
}

std::string json_text(const std::string& text) { return nlohmann::json(text).dump(); }

// DuckDB's to_json() rounds wide numbers, and writes NaN, which JSON doesn't have. Here that is
// text, as are dates and the like.
std::string json_of(const Value& value, ClientContext& context) {
  if (value.IsNull()) return "null";
  const LogicalType& type = value.type();
  const auto nested = [&](const duckdb::vector<Value>& parts, bool named) {
    std::string text;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (i > 0) text += ',';
      if (named) text += json_text(duckdb::StructType::GetChildName(type, i)) + ':';
      text += json_of(parts[i], context);
    }
    return named ? '{' + text + '}' : '[' + text + ']';
  };
  switch (type.id()) {
    case LogicalTypeId::STRUCT:
      return nested(duckdb::StructValue::GetChildren(value), !duckdb::StructType::IsUnnamed(type));
    case LogicalTypeId::LIST:
    case LogicalTypeId::MAP:
      return nested(duckdb::ListValue::GetChildren(value), false);
    case LogicalTypeId::ARRAY:
      return nested(duckdb::ArrayValue::GetChildren(value), false);
    default:
      break;
  }
  const std::string text = text_of(value, context);
  const bool is_number = type.IsNumeric() && std::isfinite(value.GetValue<double>());
  if (is_number && (text.starts_with('.') || text.starts_with("-."))) {
    return std::string(text).insert(text.find('.'), "0");  // as in DECIMAL(2, 2)
  }
  return is_number || type.id() == LogicalTypeId::BOOLEAN || type.IsJSONType() ? text
                                                                               : json_text(text);
}

void print_json(Result& result, ClientContext& context, std::ostream& out) {
  auto names = result.names;
  Result::DeduplicateColumns(names);
  bool is_first = true;
  out << '[';
  for_each_row(result, [&](const Row& row) {
    out << (std::exchange(is_first, false) ? "{" : ",\n{");
    for (size_t i = 0; i < row.size(); ++i) {
      out << (i > 0 ? "," : "") << json_text(names[i]) << ':' << json_of(row[i], context);
    }
    out << '}';
  });
  out << "]\n";
}

}  // namespace

void print(Result& result, const std::string& format, ClientContext& context, std::ostream& out) {
  if (result.properties.return_type != duckdb::StatementReturnType::QUERY_RESULT) return;
  if (format == "csv") {
    print_csv(result, context, out);
  } else if (format == "json") {
    print_json(result, context, out);
  } else if (result.statement_type == duckdb::StatementType::EXPLAIN_STATEMENT) {
    for_each_row(result, [&](const Row& row) { out << row.back().ToString(); });
  } else {
    print_table(result, context, out);
  }
}

}  // namespace scoter::cli
