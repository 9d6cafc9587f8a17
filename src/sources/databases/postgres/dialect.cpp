#include <absl/strings/escaping.h>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;
using Text = std::optional<std::string>;

bool is_exact_number(const LogicalType& type) {
  return is_plain_integer(type) || type.id() == Id::DECIMAL;
}

Text cast(const Sql& value, const LogicalType& to) {
  const LogicalType& from = value.type;
  const auto name = postgres_type(to);
  if (from.id() == Id::ENUM && to.id() == Id::VARCHAR && name) return value.text;
  const bool is_dated = (from.id() == Id::TIMESTAMP && to.id() == Id::DATE) ||
                        (from.id() == Id::DATE && to.id() == Id::TIMESTAMP);
  const bool to_double =
      to.id() == Id::DOUBLE && (is_plain_integer(from) || from.id() == Id::FLOAT);
  // TINYINT and HUGEINT travel as wider types, which wouldn't overflow where DuckDB does.
  const bool overflows_alike =
      is_exact_cast(from, to) && is_exact_number(to) && to.id() != Id::TINYINT;
  if (!name || !(is_dated || to_double || overflows_alike || is_widening(from, to)))
    return std::nullopt;
  return std::format("({})::{}", value.text, *name);
}

Text aggregate(const std::string& operation, const Sql& value, const LogicalType& result) {
  const auto& [x, type] = value;
  const bool is_number =
      is_exact_number(type) || type.id() == Id::HUGEINT || type.id() == Id::DOUBLE;
  const auto [name, distinct] = aggregate_parts(operation);
  if (name == "sum" && is_number)
    return std::format("sum({}{})::{}", distinct, x, postgres_type(result).value_or("numeric"));
  if (name == "avg" && is_number)
    return std::format("(sum({0}{1})::float8 / count({0}{1}))", distinct, x);
  if (name == "bool_and" || name == "bool_or") return std::format("{}({})", name, x);
  return std::nullopt;
}

Text function(const std::string& operation, const std::vector<Sql>& arguments,
              const LogicalType& result) {
  const auto& [x, type] = arguments[0];
  const std::string y = arguments.size() > 1 ? arguments[1].text : "";
  if (type.id() == Id::VARCHAR) {
    if (operation == "like") return std::format("({} LIKE {} ESCAPE '!')", x, y);
    if (operation == "length") return std::format("length({})::int8", x);
    if (operation == "||") return std::format("({} || {})", x, y);
    if (operation == "substring" && arguments.size() == 3)
      return std::format("substr({}, {}::int4, {}::int4)", x, y, arguments[2].text);
  }
  if (type.id() == Id::DATE && arguments.size() == 1 &&
      (operation == "year" || operation == "month" || operation == "day")) {
    // PostgreSQL has no year 0.
    const std::string era =
        operation == "year" ? std::format(" + ({} < '0001-01-01')::int4", x) : "";
    return std::format("(CASE WHEN isfinite({0}) THEN extract({1} FROM {0})::int8{2} END)", x,
                       operation, era);
  }
  const bool is_plain = arguments.size() == 2 && is_exact_number(type) &&
                        is_exact_number(arguments[1].type) && result.id() != Id::TINYINT;
  if (is_plain && is_arithmetic(operation))
    return std::format("({} {} {})::{}", x, operation, y, postgres_type(result).value_or(""));
  if (is_plain && is_plain_integer(result) && (operation == "%" || operation == "//")) {
    return std::format("({} {} {})", x, operation[0], y);
  }
  return std::nullopt;
}

class PostgresDialect final : public WritingDialect {
 public:
  explicit PostgresDialect(TextAbilities text) : text_(text) {}

  Limits limits() const override { return {.tables_joined = 200, .depth = 100}; }

  Text literal(const Value& value) const override {
    const auto type = postgres_type(value.type());
    if (!type || value.type().IsNested() || value.type().id() == Id::INTERVAL ||
        value.type().id() == Id::TIME_TZ)
      return std::nullopt;
    if (value.IsNull()) return "NULL::" + *type;
    Text text = value.ToString();
    switch (value.type().id()) {
      case Id::BLOB:
        text = "\\x" + absl::BytesToHexString(duckdb::StringValue::Get(value));
        break;
      case Id::DATE:
      case Id::TIMESTAMP:
        text = iso_text(value);
        break;
      case Id::TIMESTAMP_TZ:
        text = iso_text(value);
        if (text) *text += "+00";
        break;
      default:
        break;
    }
    if (!text || text->find('\0') != std::string::npos) return std::nullopt;
    if (value.type().id() == Id::INTEGER && value.GetValue<int32_t>() >= 0) return text;
    return postgres_literal(*text) + "::" + *type;
  }

  Text spell(const std::string& operation, const std::vector<Sql>& arguments,
             const LogicalType& result) const override {
    if (arguments.empty()) return Dialect::spell(operation, arguments, result);
    const auto& [x, type] = arguments[0];
    if (operation == "exact")
      return postgres_type(type) == "text" ? std::format("({} COLLATE \"C\")", x) : x;
    if (operation == "text") return x + "::text";
    if (operation == "bytes" && type.id() == Id::BLOB) return x;
    if (operation == "bytes") return std::format("convert_to({}::text, getdatabaseencoding())", x);
    if (type.id() == Id::VARCHAR && differs_on_text(operation, arguments)) return std::nullopt;
    if (operation == "output") {
      // Sums may have any number of digits, which the reader checks with the column's name at hand.
      const Text numeric = type.IsNested() ? "numeric[]" : "numeric";
      const auto name = leaf_of(type).id() == Id::DECIMAL ? numeric : postgres_type(type);
      if (!name || x.ends_with("::" + *name)) return name ? Text(x) : std::nullopt;
      return std::format("{}::{}", x, *name);
    }
    // IS NOT DISTINCT FROM can't be hashed, but arrays can, and their NULLs are equal.
    if (operation == "same key") {
      return std::format("(ARRAY[{0}::{2}] = ARRAY[{1}::{2}])", x, arguments[1].text,
                         postgres_type(type).value_or("text"));
    }
    if (operation == "cast") return cast(arguments[0], result);
    if ((operation == "min" || operation == "max") &&
        (type.id() == Id::UUID || type.id() == Id::BLOB))
      return std::nullopt;
    if (auto sql = aggregate(operation, arguments[0], result)) return sql;
    if (auto sql = function(operation, arguments, result)) return sql;
    return Dialect::spell(operation, arguments, result);
  }

  std::optional<SourceColumn> column_for(const std::string& name, const LogicalType& type,
                                         bool is_key) const override {
    if (type.IsJSONType()) {
      const Wrapper parse = [](const std::string& text) { return "(" + text + ")::json"; };
      return SourceColumn{.type = Id::VARCHAR, .stored = {"json", parse, "", true}};
    }
    if (type.id() == Id::LIST) {
      const auto inner = column_for(name, duckdb::ListType::GetChildType(type), is_key);
      if (!inner) return std::nullopt;
      return SourceColumn{.type = LogicalType::LIST(inner->type),
                          .stored = {inner->stored.type + "[]"}};
    }
    const LogicalType own = type.id() == Id::TINYINT ? Id::SMALLINT : with_a_sign(type);
    const auto declared = postgres_type(own);
    if (!declared) return std::nullopt;
    return SourceColumn{.type = own, .stored = {.type = *declared, .is_native = true}};
  }

  void check_name(const std::string& text) const override {
    constexpr size_t kMostBytes = 63;
    if (text.size() <= kMostBytes) return;
    throw duckdb::BinderException(
        "PostgreSQL would cut the name \"%s\" after %d bytes. Give one with AS", text, kMostBytes);
  }

 private:
  bool differs_on_text(const std::string& operation, const std::vector<Sql>& arguments) const {
    const bool counts = operation == "length" || operation == "substring" ||
                        (operation == "like" && arguments[1].text.find('_') != std::string::npos);
    return (is_ordering(operation) && !text_.sorts) || (counts && !text_.counts_letters);
  }

  TextAbilities text_;
};

}  // namespace

std::optional<std::string> postgres_type(const LogicalType& type) {
  switch (type.id()) {
    case Id::BOOLEAN:
      return "bool";
    case Id::TINYINT:
    case Id::SMALLINT:
      return "int2";
    case Id::INTEGER:
      return "int4";
    case Id::BIGINT:
      return "int8";
    case Id::HUGEINT:
      return "numeric";
    case Id::FLOAT:
      return "float4";
    case Id::DOUBLE:
      return "float8";
    case Id::DECIMAL:
      return std::format("numeric({},{})", duckdb::DecimalType::GetWidth(type), scale_of(type));
    case Id::VARCHAR:
      return type.HasAlias() ? std::nullopt : Text("text");
    case Id::ENUM:
      return "text";
    case Id::BLOB:
      return "bytea";
    case Id::DATE:
      return "date";
    case Id::TIME:
      return "time";
    case Id::TIME_TZ:
      return "timetz";
    case Id::TIMESTAMP:
      return "timestamp";
    case Id::TIMESTAMP_TZ:
      return "timestamptz";
    case Id::INTERVAL:
      return "interval";
    case Id::UUID:
      return "uuid";
    case Id::LIST: {
      const auto name = postgres_type(leaf_of(type));
      return name ? Text(*name + "[]") : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

// An E'' string means the same whatever standard_conforming_strings says.
std::string postgres_literal(const std::string& text) {
  if (text.find('\\') == std::string::npos) return quoted(text, '\'');
  return "E" + duckdb::StringUtil::Replace(quoted(text, '\''), "\\", "\\\\");
}

const WritingDialect& postgres_dialect(TextAbilities text) {
  static const PostgresDialect as_utf8({});
  static const PostgresDialect unsorted({.sorts = false});
  static const PostgresDialect as_bytes({.counts_letters = false});
  if (!text.sorts) return unsorted;
  return text.counts_letters ? as_utf8 : as_bytes;
}

}  // namespace scoter
