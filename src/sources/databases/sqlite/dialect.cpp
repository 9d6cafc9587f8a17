#include <cmath>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/sqlite/sqlite.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;
using Text = std::optional<std::string>;

Text function(const std::string& operation, const std::vector<Sql>& arguments,
              const LogicalType& result) {
  const auto& [x, type] = arguments[0];
  const std::string y = arguments.size() > 1 ? arguments[1].text : "";
  if (operation == "like") return std::format("exact_like({}, {})", x, y);
  if (operation == "cast" && result.id() == Id::DOUBLE && is_plain_integer(type))
    return std::format("CAST({} AS REAL)", x);
  if (operation == "cast" && result.id() == Id::HUGEINT && is_plain_integer(type)) return x;
  if (operation == "cast" && result.id() == Id::BIGINT && type.id() == Id::BOOLEAN) return x;
  constexpr int64_t kDay = duckdb::Interval::MICROS_PER_DAY;
  if (operation == "cast" && type.id() == Id::DATE && result.id() == Id::TIMESTAMP)
    return std::format("no_overflow({} * {})", x, kDay);
  if (operation == "cast" && type.id() == Id::TIMESTAMP && result.id() == Id::DATE)
    return std::format("({0} / {1} - ({0} % {1} < 0))", x, kDay);
  if (result.id() == Id::BIGINT && type.id() == Id::BIGINT && arguments.size() == 2) {
    // An overflow would turn into a REAL.
    if (is_arithmetic(operation)) return std::format("no_overflow({} {} {})", x, operation, y);
    if (operation == "%" || operation == "//") return std::format("({} {} {})", x, operation[0], y);
  }
  const auto [name, distinct] = aggregate_parts(operation);
  if (!type.IsIntegral() && type.id() != Id::DOUBLE) return std::nullopt;
  if (name == "sum") return std::format("exact_sum({}{})", distinct, x);
  if (name == "avg")
    return std::format("(CAST(exact_sum({0}{1}) AS REAL) / count({0}{1}))", distinct, x);
  return std::nullopt;
}

class SqliteDialect final : public WritingDialect {
 public:
  // Its full join compares every pair of rows unless the table has an index.
  Limits limits() const override {
    return {.bytes = 900'000, .full_joins = false, .hashes_joins = false};
  }

  Text literal(const Value& value) const override {
    const LogicalType& type = value.type();
    if (type.IsNested() || type.HasAlias()) return std::nullopt;
    if (value.IsNull()) return "NULL";
    if (type.id() == Id::BOOLEAN) return value.GetValue<bool>() ? "1" : "0";
    if (Value small = value; type.id() == Id::HUGEINT)
      return small.DefaultTryCastAs(Id::BIGINT) ? literal(small) : std::nullopt;
    if (type.id() == Id::DOUBLE) {
      return std::isnan(value.GetValue<double>())
                 ? std::nullopt
                 : Text(std::format("exact_real('{}')", value.GetValue<double>()));
    }
    if (is_dated(type.id())) {
      if (!iso_text(value)) return std::nullopt;
      return literal(Value::BIGINT(type.id() == Id::DATE ? value.GetValueUnsafe<int32_t>()
                                                         : value.GetValueUnsafe<int64_t>()));
    }
    if (type.id() != Id::VARCHAR) return Dialect::literal(value);
    const std::string& text = duckdb::StringValue::Get(value);
    return text.find('\0') == std::string::npos ? Text(quoted(text, '\'')) : std::nullopt;
  }

  Text spell(const std::string& operation, const std::vector<Sql>& arguments,
             const LogicalType& result) const override {
    if (arguments.empty()) return Dialect::spell(operation, arguments, result);
    const auto& [x, type] = arguments[0];
    if (operation == "exact" && type.id() == Id::VARCHAR)
      return std::format("({} COLLATE BINARY)", x);
    if (operation == "exact" && type.id() == Id::HUGEINT) return std::format("no_overflow({})", x);
    if (operation == "text") return std::format("as_text({})", x);
    if (operation == "bytes") return std::format("CAST({} AS BLOB)", x);
    if (operation.starts_with("same")) return std::format("({} IS {})", x, arguments[1].text);
    if (auto sql = function(operation, arguments, result)) return sql;
    return Dialect::spell(operation, arguments, result);
  }

  std::optional<SourceColumn> column_for(const std::string& name, const LogicalType& type,
                                         bool is_key) const override {
    return new_sqlite_column(name, type, is_key);
  }

  std::optional<LogicalType> type_to_send(const SourceColumn& column,
                                          const LogicalType& values) const override {
    if (column.stored.also != SourceColumn::Stored::Also::more_digits)
      return WritingDialect::type_to_send(column, values);
    if (values == (column.type == Id::VARCHAR ? Id::BLOB : Id::VARCHAR)) return values;
    const auto own =
        values.IsNumeric() ? new_sqlite_column(column.name, values, false) : std::nullopt;
    return own ? std::optional(own->type) : std::nullopt;
  }
};

}  // namespace

const WritingDialect& sqlite_dialect() {
  static const SqliteDialect dialect;
  return dialect;
}

}  // namespace scoter
