// The types of MySQL and MariaDB as DuckDB's.
#include <charconv>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/mysql/mysql.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;
using Use = SourceColumn::Use;
using Order = SourceColumn::Order;

Wrapper cast_to(const std::string& type) {
  return [type](const std::string& value) { return std::format("CAST({} AS {})", value, type); };
}

// An unsigned value compares rightly with a signed one, but would wrap around in arithmetic.
std::optional<SourceColumn> integer_column(const MySqlColumn& column) {
  static const std::map<std::string, std::pair<Id, Id>> integers{
      {"tinyint", {Id::TINYINT, Id::UTINYINT}},
      {"smallint", {Id::SMALLINT, Id::USMALLINT}},
      {"mediumint", {Id::INTEGER, Id::UINTEGER}},
      {"int", {Id::INTEGER, Id::UINTEGER}},
      {"bigint", {Id::BIGINT, Id::UBIGINT}}};
  if (column.type == "year") return SourceColumn{.type = Id::SMALLINT, .read = cast_to("SIGNED")};
  if (column.type == "bit" && column.precision == "1")
    return SourceColumn{.type = Id::BOOLEAN, .read = cast_to("SIGNED")};
  if (column.type == "bit")
    return SourceColumn{.type = Id::UBIGINT, .use = Use::read, .read = cast_to("UNSIGNED")};
  const auto found = integers.find(column.type);
  if (found == integers.end()) return std::nullopt;
  if (column.whole_type.find("unsigned") == std::string::npos)
    return SourceColumn{.type = found->second.first};
  return SourceColumn{.type = found->second.second,
                      .use = Use::key,
                      .exact = cast_to(column.type == "bigint" ? "DECIMAL(20, 0)" : "SIGNED")};
}

SourceColumn decimal_column(const MySqlColumn& column) {
  static constexpr int kMostDigits = 38;
  const int width = std::stoi(column.precision);
  const int scale = std::stoi(column.scale);
  const int kept = width > kMostDigits ? std::min(scale, kMostKeptScale) : scale;
  SourceColumn number{.type = decimal(std::min(width, kMostDigits), kept), .use = Use::key};
  // A quotient has more digits than its view shows, and computes with them.
  if (column.is_in_view && scale > 0)
    number.read = [scale](const std::string& value) {
      return std::format("round({}, {})", value, scale);
    };
  if (width <= kMostDigits) return number;
  // A cast would round or cut. This overflows instead, and then the rows get read.
  number.exact = [kept](const std::string& value) {
    return std::format(
        "CAST(IF(({0} = CAST({0} AS DECIMAL({1}, {2}))) IS NOT FALSE, {0}, {3} + abs(sign({0}))) "
        "AS DECIMAL({1}, {2}))",
        value, kMostDigits, kept, INT64_MAX);
  };
  return number;
}

// A TIMESTAMP compares in the connection's time zone, which is less than a day off.
std::optional<std::string> look_up_seconds(const std::string& stored, const std::string& how,
                                           const std::vector<Sql>& values) {
  constexpr int64_t kDay = 86'400;
  std::set<int64_t> seconds;
  for (const Sql& value : values) {
    int64_t whole = 0;
    const char* end = value.text.data() + value.text.size();
    const auto [rest, error] = std::from_chars(value.text.data() + 1, end, whole);
    if (error != std::errc() ||
        std::string_view(rest, end).find_first_not_of("0123456789.)") != std::string_view::npos)
      return std::nullopt;
    seconds.insert(whole);
  }
  std::vector<std::string> bounds;
  const auto bound = [&](const char* comparison, int64_t time) {
    if (time < 2 * kDay || time > INT32_MAX - (2 * kDay)) return;
    bounds.push_back(
        std::format("{} {} TIMESTAMP '{}'", stored, comparison,
                    Value::TIMESTAMP(duckdb::Timestamp::FromEpochSeconds(time)).ToString()));
  };
  if (how[0] != '<') bound(">", *seconds.begin() - kDay);
  if (how[0] != '>') bound("<", *seconds.rbegin() + kDay);
  return bounds.empty() ? std::nullopt : std::optional("(" + join(bounds, " AND ") + ")");
}

SourceColumn dated_column(const std::string& type) {
  if (type == "timestamp") {
    return {
        .type = Id::TIMESTAMP_TZ,
        .use = Use::index,
        .read = [](const std::string& time) { return "NULLIF(UNIX_TIMESTAMP(" + time + "), 0)"; },
        .lookup = look_up_seconds};
  }
  return {.type = type == "date" ? Id::DATE : Id::TIMESTAMP,
          .use = Use::index,
          .exact =
              [](const std::string& day) {
                return std::format("(CASE WHEN {0} + 0 <> 0 THEN {0} END)", day);
              },
          .lookup = plain_lookup};
}

// An index serves only a comparison in its own character set and collation.
Lookup text_lookup(const MySqlColumn& column) {
  // These have several codes for one letter.
  constexpr std::array kAmbiguous{"cp932", "sjis", "ujis", "eucjpms", "big5", "binary", ""};
  if (std::ranges::count(kAmbiguous, column.character_set) > 0) return nullptr;
  return [set = column.character_set, collation = column.collation](
             const std::string& stored, const std::string& how, std::vector<Sql> values) {
    for (Sql& value : values) {
      const bool is_ascii =
          std::ranges::all_of(value.text, [](unsigned char letter) { return letter < 128; });
      if (value.text.starts_with("_utf8mb4'") && (set == "utf8mb4" || is_ascii)) continue;
      value.text = std::format("CONVERT({} USING {}) COLLATE {}", value.text, set, collation);
    }
    return plain_lookup(stored, how, values);
  };
}

// From enum('a','b''s'). Nothing if they may not be the true ones: the catalog shows ? for a letter
// that it can't hold.
std::vector<std::string> labels_of(std::string_view declared) {
  std::vector<std::string> labels;
  if (declared.find_first_of("?\\") != std::string_view::npos) return {};
  for (size_t start = declared.find('\''), end = 0; start != std::string_view::npos;
       start = declared.find('\'', end + 1)) {
    const bool goes_on = start == end + 1 && !labels.empty();
    end = declared.find('\'', start + 1);
    if (end == std::string_view::npos) return {};
    (goes_on ? labels.back() += '\'' : labels.emplace_back()) +=
        declared.substr(start + 1, end - start - 1);
  }
  const bool are_different = std::set(labels.begin(), labels.end()).size() == labels.size();
  return are_different ? labels : std::vector<std::string>();
}

SourceColumn text_column(const MySqlColumn& column, const Dialect& dialect) {
  const std::string& type = column.type;
  SourceColumn text{
      .type = Id::VARCHAR, .exact = [&dialect](const std::string& value) {
        return dialect.spell("exact", {{value, Id::VARCHAR}}, Id::VARCHAR).value_or(value);
      }};
  const auto labels = type == "enum" && column.character_set != "binary"
                          ? labels_of(column.whole_type)
                          : std::vector<std::string>();
  if (type.ends_with("char") || type.ends_with("text")) {
    text.lookup = text_lookup(column);
  } else if (!labels.empty()) {
    text.type = enum_of(labels);
    // An index would miss the empty text that stands for an invalid value.
    if (std::ranges::count(labels, "") == 0) text.lookup = text_lookup(column);
  } else {
    text.read = cast_to("CHAR");
    if (type != "json") text.order = Order::other;
    if (type == "uuid" || type.starts_with("inet")) text.lookup = plain_lookup;
  }
  if (text.lookup) text.use = Use::index;
  return text;
}

bool is_shape(const std::string& type) {
  return type.starts_with("geom") || type.ends_with("point") || type.ends_with("linestring") ||
         type.ends_with("polygon");
}

// Where MySQL would store another value without a word, these give one that it refuses.
Wrapper write_for(const std::string& type, bool takes_null = true) {
  if (type == "bit") return cast_to("UNSIGNED");
  if (is_shape(type)) {
    return [](const std::string& text) {
      return std::format(
          "IF(ST_GeomFromText({0}) IS NULL, CAST({0} AS BINARY), ST_GeomFromText({0}))", text);
    };
  }
  if (type == "year") {
    return [](const std::string& year) {
      return std::format("IF({0} BETWEEN 1 AND 99, 100, {0} + 0)", year);
    };
  }
  if (type != "timestamp") return nullptr;
  // The connection's time zone may have an hour twice. Out of its range, MariaDB's FROM_UNIXTIME
  // names no column, and it may take NULL for the current time. That range is twice as long from
  // MariaDB 11.5 on, which alone runs the comment.
  return [takes_null](const std::string& seconds) {
    return std::format(
        "IF({1}{0} >= 0 AND {0} < {2} /*M!110501 * 2 */ AND "
        "UNIX_TIMESTAMP(CAST(FROM_UNIXTIME({0}) AS DATETIME(6))) = {0}, "
        "FROM_UNIXTIME({0}), IF({0} IS NULL, 'NULL', 'out of range'))",
        cast_to("DECIMAL(20, 6)")(seconds), takes_null ? "(" + seconds + ") IS NULL OR " : "",
        int64_t{INT32_MAX} + 1);
  };
}

SourceColumn column_to_read(const MySqlColumn& column, const Dialect& dialect) {
  const std::string& type = column.type;
  if (auto integer = integer_column(column)) return std::move(*integer);
  if (type == "float" || type == "double")
    return {.type = type == "float" ? Id::FLOAT : Id::DOUBLE, .exact = cast_to("DOUBLE")};
  if (type == "decimal") return decimal_column(column);
  if (type == "date" || type == "datetime" || type == "timestamp") return dated_column(type);
  if (type == "time") return {.type = Id::INTERVAL, .use = Use::read};
  if (type.ends_with("binary")) return {.type = Id::BLOB};
  if (type.ends_with("blob") || type == "vector") return {.type = Id::BLOB, .use = Use::read};
  if (is_shape(type)) {
    return {.type = Id::VARCHAR, .use = Use::read, .read = [](const std::string& shape) {
              return "ST_AsText(" + shape + ")";
            }};
  }
  return text_column(column, dialect);
}

}  // namespace

SourceColumn mysql_column(const MySqlColumn& column, const Dialect& dialect) {
  SourceColumn own = column_to_read(column, dialect);
  own.stored = {
      column.whole_type + (column.collation.empty() ? "" : " COLLATE " + column.collation),
      write_for(column.type, column.takes_null)};
  using enum SourceColumn::Stored::Also;
  if (is_shape(column.type)) own.stored.also = srids;
  if (column.type == "json") own.stored.also = json;
  if (column.whole_type.starts_with("tinyint(1)")) own.stored.also = truths;
  if (column.type == "decimal" && own.exact) own.stored.also = more_digits;
  return own;
}

std::optional<SourceColumn> new_mysql_column(const LogicalType& type, bool is_key,
                                             const std::string& collation) {
  static const std::map<Id, std::string> types{
      {Id::BOOLEAN, "bit(1)"},        {Id::TINYINT, "tinyint"},
      {Id::SMALLINT, "smallint"},     {Id::INTEGER, "int"},
      {Id::BIGINT, "bigint"},         {Id::UTINYINT, "tinyint unsigned"},
      {Id::UINTEGER, "int unsigned"}, {Id::USMALLINT, "smallint unsigned"},
      {Id::FLOAT, "float"},           {Id::UBIGINT, "bigint unsigned"},
      {Id::DOUBLE, "double"},         {Id::DATE, "date"},
      {Id::TIME, "time(6)"},          {Id::TIMESTAMP, "datetime(6)"},
      {Id::INTERVAL, "time(6)"},      {Id::TIMESTAMP_TZ, "timestamp(6)"}};
  const auto column = [](const LogicalType& own, const std::string& declared) {
    return SourceColumn{.type = own,
                        .stored = {declared, write_for(declared.substr(0, declared.find('(')))}};
  };
  if (types.contains(type.id())) return column(type, types.at(type.id()));
  // An index takes only text of a bounded length.
  if (type.id() == Id::BLOB) return column(type, is_key ? "varbinary(255)" : "longblob");
  if (type.id() == Id::UUID) return column(Id::VARCHAR, "char(36) COLLATE " + collation);
  if (type.id() == Id::VARCHAR)
    return column(Id::VARCHAR,
                  (is_key ? "varchar(255) COLLATE " : "longtext COLLATE ") + collation);
  if (type.id() != Id::DECIMAL) return std::nullopt;
  return column(type,
                std::format("decimal({},{})", duckdb::DecimalType::GetWidth(type), scale_of(type)));
}

SourceColumn as_created(const SourceColumn& column, const Dialect& dialect) {
  const std::string& declared = column.stored.type;
  MySqlColumn listed{declared.substr(0, declared.find_first_of("( ")), declared, "1"};
  if (column.type.id() == Id::DECIMAL) {
    listed.precision = std::to_string(duckdb::DecimalType::GetWidth(column.type));
    listed.scale = std::to_string(scale_of(column.type));
  }
  SourceColumn own = column_to_read(listed, dialect);
  own.name = column.name;
  own.nullable = column.nullable;
  own.stored = column.stored;
  return own;
}

}  // namespace scoter
