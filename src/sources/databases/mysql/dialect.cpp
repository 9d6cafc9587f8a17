#include <absl/strings/escaping.h>

#include <cmath>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/mysql/mysql.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;
using Text = std::optional<std::string>;

constexpr int kMostScale = 30;

bool is_float(const LogicalType& type) { return type.id() == Id::FLOAT || type.id() == Id::DOUBLE; }

bool is_exact_number(const LogicalType& type) {
  return (type.IsIntegral() || type.id() == Id::DECIMAL) && scale_of(type) <= kMostScale;
}

// MySQL computes in wider types, and its casts cut silently. This makes it fail where DuckDB would.
std::string checked(const std::string& value, const LogicalType& type) {
  if (type.id() == Id::BIGINT) return value;
  return std::format("IF(({0} BETWEEN {1} AND {2}) IS NOT FALSE, {0}, {3} + abs(sign({0})))", value,
                     Value::MinimumValue(type).ToString(), Value::MaximumValue(type).ToString(),
                     INT64_MAX);
}

Text cast(const Sql& value, const LogicalType& to) {
  const auto& [x, from] = value;
  if (to.id() == Id::DOUBLE && (is_plain_integer(from) || from.id() == Id::FLOAT))
    return std::format("CAST({} AS DOUBLE)", x);
  if (from.id() == Id::ENUM && to == Id::VARCHAR) return x;
  if (from.id() == Id::TIMESTAMP && to.id() == Id::DATE) return std::format("CAST({} AS DATE)", x);
  if (from.id() == Id::DATE && to.id() == Id::TIMESTAMP)
    return std::format("CAST({} AS DATETIME(6))", x);
  if (!is_exact_number(to) || !is_exact_cast(from, to)) return std::nullopt;
  if (is_widening(from, to))
    return to.IsIntegral() ? x : std::format("CAST({} AS DECIMAL(65, {}))", x, scale_of(to));
  return to.IsIntegral()
             ? std::nullopt
             : Text(checked(std::format("CAST({} AS DECIMAL(65, {}))", x, scale_of(to)), to));
}

Text arithmetic(const std::string& operation, const Sql& left, const Sql& right,
                const LogicalType& result) {
  const bool is_decimal = result.id() == Id::DECIMAL;
  if (!is_exact_number(left.type) || !is_exact_number(right.type) || !is_exact_number(result))
    return std::nullopt;
  if (!is_decimal && !is_plain_integer(result)) return std::nullopt;
  if (!is_decimal && (operation == "%" || operation == "//")) {
    return std::format("({} {} {})", left.text, operation == "%" ? "%" : "DIV", right.text);
  }
  if (!is_arithmetic(operation)) return std::nullopt;
  return checked(std::format("({} {} {})", left.text, operation, right.text), result);
}

Text function(const std::string& operation, const std::vector<Sql>& arguments) {
  const auto& [x, type] = arguments[0];
  const std::string y = arguments.size() > 1 ? arguments[1].text : "";
  if (type.id() == Id::VARCHAR) {
    if (operation == "like") return std::format("({} LIKE {} ESCAPE '!')", x, y);
    // MySQL keeps a group's extreme in the character set of the stored column, and garbles it.
    if (operation == "min" || operation == "max")
      return std::format("CONVERT({}(CAST({} AS BINARY)) USING utf8mb4)", operation, x);
    if (operation == "length") return std::format("char_length({})", x);
    if (operation == "substring" && arguments.size() == 3)
      return std::format("substring({}, {}, {})", x, y, arguments[2].text);
  }
  if (type.id() == Id::DATE && arguments.size() == 1 &&
      (operation == "year" || operation == "month" || operation == "day")) {
    return std::format("CAST({}({}) AS SIGNED)", operation, x);
  }
  const auto [name, distinct] = aggregate_parts(operation);
  if (!is_exact_number(type) && !is_float(type)) return std::nullopt;
  if (name == "sum") return std::format("sum({}{})", distinct, x);
  if (name == "avg")
    return std::format("(CAST(sum({0}{1}) AS DOUBLE) / count({0}{1}))", distinct, x);
  return std::nullopt;
}

class MySqlDialect final : public WritingDialect {
 public:
  explicit MySqlDialect(bool is_mariadb) : is_mariadb_(is_mariadb) {}

  Limits limits() const override {
    return {.full_joins = false,
            .hashes_joins = !is_mariadb_,
            .makes_indexes = false,
            .indexes_text = false};
  }
  std::string name(const std::string& text) const override { return quoted(text, '`'); }

  Text literal(const Value& value) const override {
    const LogicalType& type = value.type();
    if (type.IsNested() || type.HasAlias()) return std::nullopt;
    if (value.IsNull() || type.id() == Id::BOOLEAN) return Dialect::literal(value);
    if (is_exact_number(type)) return "(" + value.ToString() + ")";
    if (is_float(type)) {
      const auto number = value.GetValue<double>();
      return std::isfinite(number) ? Text(std::format("({:.17e})", number)) : std::nullopt;
    }
    if (type.id() == Id::TIMESTAMP_TZ) {
      const auto micros = value.GetValueUnsafe<int64_t>();
      if (!duckdb::Timestamp::IsFinite(duckdb::timestamp_t(micros))) return std::nullopt;
      return "(" + Value::DECIMAL(duckdb::hugeint_t(micros), 20, 6).ToString() + ")";
    }
    if (type.id() == Id::DATE || type.id() == Id::TIMESTAMP) {
      const auto text = iso_text(value);
      return text
                 ? Text(std::format("{} '{}'", type.id() == Id::DATE ? "DATE" : "TIMESTAMP", *text))
                 : std::nullopt;
    }
    if (type.id() == Id::BLOB)
      return std::format("_binary X'{}'", absl::BytesToHexString(duckdb::StringValue::Get(value)));
    if (type.id() != Id::VARCHAR && type.id() != Id::ENUM) return std::nullopt;
    const std::string text = value.ToString();
    const bool is_plain = std::ranges::none_of(
        text, [](unsigned char letter) { return letter < ' ' || letter == '\\'; });
    return is_plain ? "_utf8mb4" + quoted(text, '\'')
                    : std::format("_utf8mb4 X'{}'", absl::BytesToHexString(text));
  }

  Text spell(const std::string& operation, const std::vector<Sql>& arguments,
             const LogicalType& result) const override {
    if (arguments.empty()) return Dialect::spell(operation, arguments, result);
    const auto& [x, type] = arguments[0];
    if (operation == "exact" && (type.id() == Id::VARCHAR || type.id() == Id::ENUM)) {
      return std::format("(CONVERT({} USING utf8mb4) COLLATE {})", x, by_bytes());
    }
    if (operation == "text") return std::format("CAST({} AS CHAR)", x);
    if (operation == "bytes") return std::format("CAST({} AS BINARY)", x);
    // MySQL prints FLOAT, and DOUBLE(m, d), with fewer digits than they have.
    if (operation == "output" && is_float(type)) return std::format("CAST({} AS DOUBLE)", x);
    if (operation.starts_with("same")) return std::format("({} <=> {})", x, arguments[1].text);
    // NULLs are its smallest values.
    if (operation == "ASC NULLS FIRST") return x;
    if (operation == "DESC NULLS LAST") return x + " DESC";
    if (operation == "ASC NULLS LAST") return std::format("{0} IS NULL, {0}", x);
    if (operation == "DESC NULLS FIRST") return std::format("{0} IS NOT NULL, {0} DESC", x);
    if (operation == "cast") return cast(arguments[0], result);
    if (auto sql = arguments.size() == 2 ? arithmetic(operation, arguments[0], arguments[1], result)
                                         : std::nullopt)
      return sql;
    if (auto sql = function(operation, arguments)) return sql;
    return Dialect::spell(operation, arguments, result);
  }

  std::optional<SourceColumn> column_for(const std::string& /*name*/, const LogicalType& type,
                                         bool is_key) const override {
    return new_mysql_column(type, is_key, by_bytes());
  }
  std::optional<LogicalType> type_to_send(const SourceColumn& column,
                                          const LogicalType& values) const override {
    if (column.type == Id::INTERVAL && values == Id::TIME) return values;
    return WritingDialect::type_to_send(column, values);
  }
  void check_name(const std::string& text) const override {
    constexpr unsigned char kStartOfFourBytes = 0xF0;
    if (std::ranges::none_of(text, [](unsigned char own) { return own >= kStartOfFourBytes; }))
      return;
    throw duckdb::BinderException(
        "MySQL can't hold all letters of the name \"%s\". Give one with AS", text);
  }
  // MariaDB stores it as SQL of its own spelling, which mangles quotes and all that isn't ASCII.
  Text default_text(const Value& text) const override {
    const std::string& letters = duckdb::StringValue::Get(text);
    const auto is_plain = [](char own) {
      return own >= ' ' && own <= '~' && own != '\'' && own != '\\';
    };
    if (std::ranges::all_of(letters, is_plain)) return literal(text);
    return std::format("CONVERT(X'{}' USING utf8mb4)", absl::BytesToHexString(letters));
  }
  bool assigns_in_turn() const override { return true; }
  // A shape's text has no SRID.
  Text merged(const SourceColumn& column, const std::string& value) const override {
    if (!has_shapes(column)) return std::nullopt;
    return std::format("IF({0} > 0, ST_GeomFromText(ST_AsText({1}), {0}), {1})",
                       "ST_SRID(t." + name(column.name) + ")", value);
  }
  std::string insert_defaults(const std::string& table) const override {
    return std::format("INSERT INTO {} () VALUES ()", table);
  }
  // Only the form for several tables takes an alias in MariaDB.
  std::string remove(const SourceTable& table) const override {
    return std::format("DELETE t FROM {} AS t", path(table));
  }
  std::string remove_matches(const SourceTable& table, const Match& match) const override {
    // Only the rows of a join's first table are deleted as they are found.
    if (match.finds_all_first) {
      return std::format("DELETE t FROM {} AS s STRAIGHT_JOIN {} AS t ON {}", match.staging,
                         match.table, match.condition());
    }
    return std::format("{} JOIN {} AS s ON {}", remove(table), match.staging, match.condition());
  }
  std::string update_matches(const Match& match, const Assignments& values) const override {
    return std::format(
        "UPDATE {} AS t JOIN {} AS s ON {} SET {}", match.table, match.staging, match.condition(),
        join(values, ", ", [](const auto& own) { return "t." + own.first + " = " + own.second; }));
  }

 private:
  std::string by_bytes() const { return is_mariadb_ ? "utf8mb4_nopad_bin" : "utf8mb4_0900_bin"; }

  bool is_mariadb_;
};

}  // namespace

const WritingDialect& mysql_dialect(bool is_mariadb) {
  static const MySqlDialect mysql(false);
  static const MySqlDialect mariadb(true);
  return is_mariadb ? mariadb : mysql;
}

std::string mysql_text(const std::string& text) {
  return mysql_dialect(false).literal(Value(text)).value_or("NULL");
}

}  // namespace scoter
