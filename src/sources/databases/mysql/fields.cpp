// The types of the columns that a statement in MySQL's own SQL gives.
#include <mysqld_error.h>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/mysql/client.hpp"

namespace scoter {
namespace {

LogicalType type_of_field(const MYSQL_FIELD& field) {
  using enum LogicalTypeId;
  constexpr unsigned kBinary = 63;
  constexpr int kMostDigits = 38;
  switch (field.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_YEAR:
      return BIGINT;
    case MYSQL_TYPE_LONGLONG:
      return (field.flags & UNSIGNED_FLAG) != 0 ? UBIGINT : BIGINT;
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return DOUBLE;
    case MYSQL_TYPE_NEWDECIMAL:
      return decimal(kMostDigits, std::min(static_cast<int>(field.decimals), kMostKeptScale));
    case MYSQL_TYPE_DATE:
      return DATE;
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return TIMESTAMP;
    case MYSQL_TYPE_TIME:
      return INTERVAL;
    case MYSQL_TYPE_BIT:
      return BLOB;
    case MYSQL_TYPE_JSON:
    case MYSQL_TYPE_NULL:
      return VARCHAR;
    default:
      return field.charsetnr == kBinary ? BLOB : VARCHAR;
  }
}

}  // namespace

std::vector<Sql> describe_in_mysql(const MySqlClient& client, const std::string& statement) {
  const std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> prepared(
      mysql_stmt_init(client.handle()), mysql_stmt_close);
  if (!prepared) client.fail();
  if (mysql_stmt_prepare(prepared.get(), statement.data(), statement.size()) != 0) {
    if (mysql_stmt_errno(prepared.get()) == ER_UNSUPPORTED_PS) return {};
    throw Rejection(mysql_stmt_error(prepared.get()));
  }
  const MySqlResult result(mysql_stmt_result_metadata(prepared.get()), mysql_free_result);
  std::vector<Sql> columns;
  while (const MYSQL_FIELD* field = result ? mysql_fetch_field(result.get()) : nullptr)
    columns.push_back({field->name, type_of_field(*field)});
  return columns;
}

}  // namespace scoter
