#include "sources/databases/driver/writing.hpp"

#include <duckdb/common/exception/conversion_exception.hpp>

#include "sources/databases/driver/spelling.hpp"

namespace scoter {

std::string Match::condition() const {
  return join(std::views::iota(size_t{0}, ids.size()), " AND ",
              [&](size_t i) { return std::format("{} = s.{}", ids[i], keys[i]); });
}

std::string WritingDialect::path(const SourceTable& table) const {
  return name(table.schema) + "." + name(table.name);
}

std::optional<LogicalType> WritingDialect::type_to_send(const SourceColumn& column,
                                                        const LogicalType& values) const {
  using enum LogicalTypeId;
  using Also = SourceColumn::Stored::Also;
  if (column.stored.also == Also::json && values.IsNested()) return LogicalType::JSON();
  if (column.stored.also == Also::truths && values == VARCHAR) return column.type;
  if (column.stored.also != Also::more_digits) return std::nullopt;
  if (column.type.id() == LIST && values.id() == LIST) {
    SourceColumn element = column;
    element.type = duckdb::ListType::GetChildType(column.type);
    const auto inner = type_to_send(element, duckdb::ListType::GetChildType(values));
    return inner ? std::optional(LogicalType::LIST(*inner)) : std::nullopt;
  }
  if (column.type.id() != DECIMAL) return std::nullopt;
  if (values.id() == DECIMAL) return values;
  if (values.IsIntegral()) return plainer(HUGEINT);
  return values.IsNumeric() || values == VARCHAR ? std::optional<LogicalType>(VARCHAR)
                                                 : std::nullopt;
}

std::string WritingDialect::insert_defaults(const std::string& table) const {
  return std::format("INSERT INTO {} DEFAULT VALUES", table);
}

std::string WritingDialect::remove(const SourceTable& table) const {
  return std::format("DELETE FROM {} AS t", path(table));
}

std::string WritingDialect::remove_matches(const SourceTable& table, const Match& match) const {
  return std::format("{} WHERE ({}) IN (SELECT {} FROM {})", remove(table), join(match.ids, ", "),
                     join(match.keys, ", "), match.staging);
}

std::string WritingDialect::update_matches(const Match& match, const Assignments& values) const {
  return std::format(
      "UPDATE {} AS t SET {} FROM {} AS s WHERE {}", match.table,
      join(values, ", ", [](const auto& own) { return own.first + " = " + own.second; }),
      match.staging, match.condition());
}

LogicalType plainer(const LogicalType& type) {
  using enum LogicalTypeId;
  constexpr int kMostDigits = 38;
  switch (type.id()) {
    case SQLNULL:
      return INTEGER;
    case HUGEINT:
    case UHUGEINT:
      return decimal(kMostDigits, 0);
    case TIMESTAMP_SEC:
    case TIMESTAMP_MS:
    case TIMESTAMP_NS:
      return TIMESTAMP;
    case ENUM:
      return VARCHAR;
    case LIST:
      return LogicalType::LIST(plainer(duckdb::ListType::GetChildType(type)));
    case ARRAY:
      return LogicalType::LIST(plainer(duckdb::ArrayType::GetChildType(type)));
    default:
      return type;
  }
}

LogicalType with_a_sign(const LogicalType& type) {
  using enum LogicalTypeId;
  switch (type.id()) {
    case UTINYINT:
      return SMALLINT;
    case USMALLINT:
      return INTEGER;
    case UINTEGER:
      return BIGINT;
    case UBIGINT:
      return decimal(whole_digits(type), 0);
    default:
      return type;
  }
}

std::string names_of(const SourceColumns& columns, const Dialect& dialect) {
  return join(columns, ", ", [&](const SourceColumn& column) { return dialect.name(column.name); });
}

std::string stored_form(const SourceColumn& column, const std::string& value) {
  return column.stored.write ? column.stored.write(value) : value;
}

void refuse_to_orphan(const std::string& child, const std::string& parent) {
  throw duckdb::ConstraintException(R"(the table "%s" has a foreign key to "%s")", child, parent);
}

void refuse_to_store(const std::string& column, const std::string& reason) {
  throw duckdb::ConversionException("The column \"%s\" can't hold a value: %s", column, reason);
}

}  // namespace scoter
