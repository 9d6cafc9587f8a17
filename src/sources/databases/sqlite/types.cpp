// SQLite's declared types and storage classes as DuckDB's types.
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/sqlite/sqlite.hpp"

namespace scoter {
namespace {

using Id = LogicalTypeId;
using Use = SourceColumn::Use;

bool has(const std::string& text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return text.find(part) != std::string::npos; });
}

// Scoter's own name. To others it is one more TIMESTAMP.
constexpr const char* kMoment = "TIMESTAMP_UTC";

// In the order in which SQLite itself reads a declared type. Nothing if that leaves it open.
std::optional<Id> declared_type(const std::string& declared) {
  if (has(declared, {"INT", "BOOL"})) return Id::BIGINT;
  if (has(declared, {"CHAR", "CLOB", "TEXT", "JSON"})) return Id::VARCHAR;
  if (has(declared, {"BLOB"})) return std::nullopt;
  if (has(declared, {"REAL", "FLOA", "DOUB", "NUMERIC", "DECIMAL"})) return Id::DOUBLE;
  if (declared == kMoment) return Id::TIMESTAMP_TZ;
  if (has(declared, {"DATETIME", "TIMESTAMP"})) return Id::TIMESTAMP;
  if (has(declared, {"DATE"})) return Id::DATE;
  return has(declared, {"TIME"}) ? std::optional(Id::TIME) : std::nullopt;
}

Id held_type(const SqliteColumn& column) {
  const std::string& held = column.held;
  if (has(held, {"integer", "real"}) && !has(held, {"text", "blob"}))
    return has(held, {"real"}) ? Id::DOUBLE : Id::BIGINT;
  // A view declares BLOB for whatever it computes.
  if (has(held, {"text"}) && column.is_in_view) return Id::VARCHAR;
  const bool has_bytes = has(held, {"blob"}) && !has(held, {"text"});
  return has_bytes || has(column.declared, {"BLOB"}) ? Id::BLOB : Id::VARCHAR;
}

// Bytes read as text too, but an index has them apart.
Lookup text_lookup(const SqliteColumn& column) {
  if (!column.is_in_view && column.index_collation.empty()) return nullptr;
  // Naming one keeps SQLite from using indexes for an OR.
  const bool names_it = !column.is_in_view && column.index_collation != "BINARY";
  return [collation = names_it ? " COLLATE " + column.index_collation : ""](
             const std::string& stored, const std::string&, const std::vector<Sql>& values) {
    return std::format("({}{} IN ({}))", stored, collation,
                       join(values, ", ", [](const Sql& value) {
                         return std::format("{0}, CAST({0} AS BLOB)", value.text);
                       }));
  };
}

// One of the functions that name the column when they fail.
Wrapper calling(const SqliteColumn& column, const std::string& function,
                const std::string& after = "") {
  return [=, label = quoted(column.name, '\'')](const std::string& value) {
    return std::format("{}({}, {}){}", function, value, label, after);
  };
}

SourceColumn::Stored storage_of(const SqliteColumn& column, Id type) {
  using enum SourceColumn::Stored::Also;
  const std::string& declared = column.declared;
  SourceColumn::Stored stored{.type = "BLOB"};  // for a copy, which then holds any value as it is
  // Its affinity keeps whole numbers apart from others. An empty column without a type takes any.
  const bool is_open =
      column.is_typed_by_rows() && !has(column.held, {"text", "blob"}) && (type != Id::BLOB);
  if (is_open || has(declared, {"NUMERIC", "DECIMAL"})) stored.also = more_digits;
  if (has(declared, {"JSON"})) stored.also = json;
  if (has(declared, {"BOOL"})) stored.also = truths;
  const bool keeps_text = declared.empty() || has(declared, {"CHAR", "CLOB", "TEXT", "BLOB"});
  const bool is_for_text = stored.also == nothing || has(declared, {"STR", "UUID", "GUID"});
  if (is_dated(type)) {
    stored.write = calling(column, type == Id::DATE ? "day_text" : "time_text");
  } else if (type == Id::VARCHAR && !keeps_text) {
    stored.write = calling(column, is_for_text ? "no_number" : "same_as_number");
  } else if (type != Id::VARCHAR && stored.also == more_digits) {
    stored.write = calling(column, "exact_number");
  }
  return stored;
}

}  // namespace

bool SqliteColumn::is_typed_by_rows() const { return !declared_type(declared); }

SourceColumn sqlite_column(const SqliteColumn& column, bool sorts_as_utf8) {
  const Id type = declared_type(column.declared).value_or(held_type(column));
  SourceColumn own{.name = column.name,
                   .type = type,
                   .use = Use::index,
                   .is_indexed = column.is_row_id || !column.index_collation.empty(),
                   .stored = storage_of(column, type)};
  if (column.is_row_id) {
    own.use = Use::key;
    own.exact = [](const std::string& value) { return "(+" + value + ")"; };
  } else if (type == Id::BIGINT || type == Id::DOUBLE) {
    own.exact = calling(column, type == Id::BIGINT ? "only_integer" : "only_real");
  } else if (is_dated(type)) {
    own.use = Use::compute;
    own.read = calling(column, type == Id::DATE ? "as_days" : "as_micros");
  } else if (type == Id::VARCHAR) {
    // SQLite stores the JSON text 1 as a number.
    if (has(column.declared, {"JSON"})) {
      own.read = [](const std::string& value) { return "as_text(" + value + ")"; };
    } else {
      own.lookup = text_lookup(column);
    }
    if (!own.lookup) own.use = Use::compute;
    if (!sorts_as_utf8) own.use = Use::read;
    own.exact = calling(column, "only_text", " COLLATE BINARY");
  } else {
    own.use = Use::read;
  }
  return own;
}

std::optional<SourceColumn> new_sqlite_column(const std::string& name, const LogicalType& type,
                                              bool is_key) {
  static const std::map<Id, std::string> types{
      {Id::BOOLEAN, "BOOLEAN"},     {Id::FLOAT, "REAL"},        {Id::DOUBLE, "REAL"},
      {Id::DECIMAL, "DECIMAL"},     {Id::VARCHAR, "TEXT"},      {Id::UUID, "TEXT"},
      {Id::BLOB, "BLOB"},           {Id::DATE, "DATE"},         {Id::TIME, "TIME"},
      {Id::TIMESTAMP, "TIMESTAMP"}, {Id::TIMESTAMP_TZ, kMoment}};
  const bool is_whole = type.IsIntegral() || (type.id() == Id::DECIMAL && scale_of(type) == 0);
  if (!is_whole && !types.contains(type.id())) return std::nullopt;
  // A primary key that is declared INTEGER would get a number in place of NULL or its default.
  const std::string whole = is_key ? "BIGINT" : "INTEGER";
  const std::string declared = is_whole ? whole : types.at(type.id());
  SourceColumn column = sqlite_column({name, declared}, true);
  column.stored.type = declared;
  return column;
}

}  // namespace scoter
