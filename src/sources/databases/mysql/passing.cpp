// Statements in MySQL's own SQL.
#include <mysqld_error.h>

#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/driver/text_values.hpp"
#include "sources/databases/mysql/connection.hpp"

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

std::vector<Sql> columns_of(const MySqlResult& result) {
  std::vector<Sql> columns;
  while (const MYSQL_FIELD* field = result ? mysql_fetch_field(result.get()) : nullptr)
    columns.push_back({field->name, type_of_field(*field)});
  return columns;
}

// As far as the server tells them without running it.
std::vector<Sql> foreseen_columns(const MySqlClient& client, const std::string& statement) {
  const std::unique_ptr<MYSQL_STMT, decltype(&mysql_stmt_close)> prepared(
      mysql_stmt_init(client.handle()), mysql_stmt_close);
  if (!prepared) client.fail();
  if (mysql_stmt_prepare(prepared.get(), statement.data(), statement.size()) != 0) {
    if (mysql_stmt_errno(prepared.get()) == ER_UNSUPPORTED_PS) return {};
    throw Rejection(mysql_stmt_error(prepared.get()));
  }
  return columns_of({mysql_stmt_result_metadata(prepared.get()), mysql_free_result});
}

// Each row as one list of texts.
void take_fields(const MySqlResult& result, const std::vector<Sql>& columns, const TakeRows& take) {
  while (MYSQL_ROW row = mysql_fetch_row(result.get())) {
    duckdb::vector<Value> fields;
    for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i) {
      if (!row[i]) {
        fields.emplace_back();
        continue;
      }
      const std::string text(row[i], mysql_fetch_lengths(result.get())[i]);
      fields.emplace_back(Value::StringIsValid(text) ? text : Value::BLOB_RAW(text).ToString());
    }
    DataChunk chunk;
    chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types_of(columns), 1);
    chunk.SetValue(0, 0, Value::LIST(LogicalTypeId::VARCHAR, std::move(fields)));
    chunk.SetCardinality(1);
    take(chunk);
  }
}

// These count the statements inside a stored function too.
MySqlRows changing_statements(const MySqlClient& client) {
  return client.ask(
      "SHOW SESSION STATUS WHERE Variable_name REGEXP '^Com_(insert|replace|update|delete)'");
}

}  // namespace

std::vector<Sql> MySqlConnection::describe(const std::string& statement, const std::string& word) {
  constexpr std::array kShowing{"show", "explain", "describe", "desc"};
  constexpr std::array kAnswering{"call", "check", "checksum", "analyze", "optimize", "repair"};
  auto columns = foreseen_columns(client_, statement);
  if (columns.empty() && std::ranges::count(kShowing, word) > 0) {
    if (!has_begun_) client_.ask("START TRANSACTION READ ONLY");
    client_.execute(statement);
    columns = columns_of({mysql_store_result(client_.handle()), mysql_free_result});
  }
  leave_implied_transaction();
  const bool may_answer =
      std::ranges::count(kAnswering, word) > 0 ||
      (is_mariadb() && duckdb::StringUtil::Lower(statement).find("returning") != std::string::npos);
  if (columns.empty() && may_answer) return {{"fields", LogicalType::LIST(LogicalTypeId::VARCHAR)}};
  return columns;
}

uint64_t MySqlConnection::pass(const std::string& statement, const std::vector<Sql>& columns,
                               const TakeRows& take) {
  if (!has_begun_) client_.ask("SET autocommit = 1");
  // A begun transaction can't be made read-only, and what a read changes is undone after it.
  const bool is_watched = has_begun_ && may_change_ && !is_changing_;
  const MySqlRows before = is_watched ? changing_statements(client_) : MySqlRows();
  const uint64_t changed = client_.execute(statement);
  const bool takes_fields = !columns.empty() && columns[0].type.IsNested();
  result_.reset(mysql_use_result(client_.handle()));
  const bool counts = !result_;
  // A procedure may give several results.
  while (takes_fields && result_) {
    take_fields(result_, columns, take);
    if (mysql_errno(client_.handle()) != 0) client_.fail_to_change();
    result_.reset();
    const int status = mysql_next_result(client_.handle());
    if (status > 0) client_.fail_to_change();
    if (status == 0) result_.reset(mysql_use_result(client_.handle()));
  }
  columns_ = columns;
  while (result_ && !columns.empty()) {
    if (mysql_num_fields(result_.get()) != columns.size()) refuse_other_columns();
    DataChunk chunk;
    chunk.Initialize(duckdb::Allocator::DefaultAllocator(), types_of(columns));
    fetch(chunk);
    take(chunk);
  }
  discard();
  if (is_watched && changing_statements(client_) != before)
    throw Rejection("cannot execute a change in a read-only transaction");
  return counts ? changed : 0;
}

}  // namespace scoter
