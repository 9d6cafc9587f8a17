// PostgreSQL's types as DuckDB's.
#include <regex>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;
using Use = SourceColumn::Use;

constexpr int kMostDigits = 38;

struct Digits {
  int whole;
  int scale;
};

// A scale may be negative, or above the precision.
std::optional<Digits> declared_digits(int modifier) {
  constexpr int kHeader = 4;
  constexpr int kScales = 2048;
  if (modifier < kHeader) return std::nullopt;
  const int bits = (modifier - kHeader) % kScales;
  const int scale = bits < kScales / 2 ? bits : bits - kScales;
  return Digits{std::max(((modifier - kHeader) / 65'536) - scale, 0), std::max(scale, 0)};
}

// Few scales, so that a column's type rarely changes with its rows. 20 is that of a quotient.
int scale_for(const PostgresColumn& column) {
  constexpr int kUsual = 9;
  constexpr int kOfQuotients = 20;
  const auto declared = declared_digits(column.modifier);
  if (declared && declared->scale <= kMostKeptScale) return declared->scale;
  const int roomy = column.scale <= kUsual ? kUsual : std::max(column.scale, kOfQuotients);
  return std::min(std::max(column.scale, std::min(roomy, kMostDigits - column.whole_digits)),
                  kMostDigits);
}

Wrapper casting(const std::string& casts) {
  return [casts](const std::string& value) { return value + casts; };
}

std::string by_bytes(const std::string& text) {
  return std::format("({}::text COLLATE \"C\")", text);
}

SourceColumn numeric_column(const PostgresColumn& column) {
  const auto digits = declared_digits(column.modifier);
  if (digits && !column.is_unbounded())
    return {.type = decimal(digits->whole + digits->scale, digits->scale)};
  // A cast would round. Text with a point is no integer, so this fails, and the rows get read.
  const int scale = scale_for(column);
  return {
      .type = decimal(kMostDigits, scale),
      .use = Use::key,
      .exact = [scale](const std::string& value) {
        return std::format(
            "(CASE WHEN min_scale({0}) > {1} THEN {0}::text::int4 ELSE {0} END)::numeric({2},{1})",
            value, scale, kMostDigits);
      }};
}

// The database's own collation tells all different texts apart. Another may not.
SourceColumn text_column(const PostgresColumn& column) {
  const bool is_padded = column.type == "bpchar";
  const auto lookup = [collation = column.collation, is_padded](const std::string& stored,
                                                                const std::string& how,
                                                                std::vector<Sql> values) {
    for (Sql& value : values)
      value.text =
          std::format("({} COLLATE {}){}", value.text, collation, is_padded ? "::bpchar" : "");
    return plain_lookup(stored, how, values);
  };
  return {.type = Id::VARCHAR,
          .use = column.collation == "\"default\"" && !is_padded ? Use::key : Use::index,
          .read = is_padded ? casting("::text") : nullptr,
          .exact = by_bytes,
          .lookup = lookup};
}

SourceColumn enum_column(const PostgresColumn& column) {
  std::map<std::string, std::string> labels;
  for (const auto& label : column.labels)
    labels[postgres_dialect().literal(Value(label)).value_or("")] = postgres_literal(label);
  const auto lookup = [labels](const std::string& stored, const std::string& how,
                               std::vector<Sql> values) -> std::optional<std::string> {
    for (Sql& value : values) {
      const auto label = labels.find(value.text);
      if (label == labels.end()) return std::nullopt;
      value.text = label->second;
    }
    return plain_lookup(stored, how, values);
  };
  // A domain over an enum has no operators.
  return {.type = enum_of(column.labels),
          .use = column.has_domain ? Use::compute : Use::index,
          .read = casting("::text"),
          .exact = by_bytes,
          .lookup = lookup,
          .order = SourceColumn::Order::by_position};
}

SourceColumn other_column(const PostgresColumn& column) {
  // Strings, bits and shapes; these have no order, or that of their text.
  constexpr std::array kLikeText{"json", "jsonb", "xml", "macaddr", "macaddr8", "char"};
  const bool sorts_as_text =
      std::string_view("SVG").find(column.category) != std::string_view::npos ||
      std::ranges::count(kLikeText, column.type) > 0;
  const Wrapper as_shown = [](const std::string& address) { return "abbrev(" + address + ")"; };
  return {.type = Id::VARCHAR,
          .read = column.type == "inet" ? as_shown : casting("::text"),
          .exact = by_bytes,
          .order = sorts_as_text ? SourceColumn::Order::same : SourceColumn::Order::other};
}

SourceColumn value_column(const PostgresColumn& column) {
  constexpr int kMoneyDigits = 19;
  const std::string& name = column.type;
  if (!column.labels.empty()) return enum_column(column);
  if (name == "numeric") return numeric_column(column);
  if (name == "text" || name == "varchar" || name == "bpchar") return text_column(column);
  if (name == "money")
    return {.type = decimal(kMoneyDigits, column.scale), .read = casting("::numeric")};
  if (name == "oid") return {.type = Id::BIGINT, .read = casting("::int8")};
  if (name == "xid" || name == "xid8" || name == "cid")
    return {.type = Id::BIGINT, .read = casting("::text::int8")};
  for (const Id id : {Id::BOOLEAN, Id::SMALLINT, Id::INTEGER, Id::BIGINT, Id::FLOAT, Id::DOUBLE,
                      Id::BLOB, Id::DATE, Id::TIME, Id::TIMESTAMP, Id::TIMESTAMP_TZ, Id::UUID}) {
    if (postgres_type(id) == name) return {.type = id};
  }
  for (const Id id : {Id::INTERVAL, Id::TIME_TZ}) {
    if (postgres_type(id) == name) return {.type = id, .use = Use::read};
  }
  return other_column(column);
}

// The input of these types cuts or wraps around what doesn't fit.
decltype(SourceColumn::Stored::keeps) keeps_for(const std::string& type) {
  constexpr size_t kMostNameBytes = 63;
  if (type == "name")
    return [](const Value& name) { return name.ToString().size() <= kMostNameBytes; };
  if (type == "char") {
    return [](const Value& byte) {
      static const std::regex one(R"([^]?|\\[23][0-7][0-7])");  // above 127, it reads in octal
      return byte.ToString().size() <= 4 && std::regex_match(byte.ToString(), one);
    };
  }
  if (type == "xid8") return [](const Value& id) { return id.GetValue<int64_t>() >= 0; };
  if (type != "oid" && type != "xid" && type != "cid") return nullptr;
  return [](const Value& id) { return std::in_range<uint32_t>(id.GetValue<int64_t>()); };
}

// A cast to text with a length would cut the value, and an assignment makes that one itself.
SourceColumn::Stored storage_of(const PostgresColumn& column, const LogicalType& type) {
  const bool is_text = column.type == "text" || column.type == "varchar" || column.type == "bpchar";
  const bool is_own = is_text || column.type == "numeric" || postgres_type(type) == column.type;
  SourceColumn::Stored stored{
      .type = column.declared,
      .is_native = column.dimensions == 0 && (is_own || !column.labels.empty()),
      .keeps = keeps_for(column.type)};
  using enum SourceColumn::Stored::Also;
  if (column.is_unbounded()) stored.also = more_digits;
  if (column.type.starts_with("json") && column.dimensions == 0) stored.also = json;
  if (column.is_unbounded() && column.dimensions == 0) {
    stored.write = [](const std::string& value) { return "trim_scale(" + value + ")"; };
  } else if (!is_own && !column.has_domain) {
    stored.write = [bare = column.bare](const std::string& value) {
      return std::format("({})::{}", value, bare);
    };
  }
  return stored;
}

}  // namespace

bool PostgresColumn::is_unbounded() const {
  const auto digits = declared_digits(modifier);
  return type == "numeric" && (!digits || digits->whole + digits->scale > kMostDigits);
}

SourceColumn postgres_column(const PostgresColumn& column, TextAbilities text) {
  SourceColumn value = value_column(column);
  const bool is_text = value.type.id() == Id::VARCHAR || value.type.id() == Id::ENUM;
  if (is_text && !text.equates) value.use = Use::read;
  value.stored = storage_of(column, value.type);
  if (column.dimensions == 0) return value;
  // The cast that sends an array also converts its elements.
  SourceColumn array{
      .type = value.type, .use = Use::read, .order = value.order, .stored = value.stored};
  if (column.category == 'U' && value.type.IsIntegral()) array.read = casting("::text[]");
  for (int i = 0; i < column.dimensions; ++i) array.type = LogicalType::LIST(array.type);
  return array;
}

}  // namespace scoter
