// Changes to PostgreSQL's tables.
#include <duckdb/common/exception/conversion_exception.hpp>

#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

constexpr const char* kStaging = "pg_temp.scoter_rows";

std::string error_field(const PGresult* result, int field) {
  const char* text = PQresultErrorField(result, field);
  return text ? text : "";
}

// Only the context of a COPY names the column.
std::string message_with_column(const PGresult* result) {
  const std::string context = error_field(result, PG_DIAG_CONTEXT);
  const std::string detail = error_field(result, PG_DIAG_MESSAGE_DETAIL);
  const size_t copy = std::min(context.rfind("COPY "), context.size());
  const std::string place = context.substr(copy, context.find(": \"", copy) - copy);
  return error_field(result, PG_DIAG_MESSAGE_PRIMARY) + (place.empty() ? "" : " (" + place + ")") +
         (detail.empty() ? "" : ". " + detail);
}

}  // namespace

void PostgresConnection::require_done(const PGresult* result) const {
  const std::string state = error_field(result, PG_DIAG_SQLSTATE);
  if (state.starts_with("23")) throw duckdb::ConstraintException(message_with_column(result));
  if (state.starts_with("40")) {
    throw duckdb::TransactionException("%s. Run the transaction again",
                                       error_field(result, PG_DIAG_MESSAGE_PRIMARY));
  }
  require(result, PGRES_COMMAND_OK);
}

uint64_t PostgresConnection::execute(const std::string& statement) {
  const Result result(
      PQexecParams(connection_.get(), statement.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0),
      PQclear);
  require_done(result.get());
  return std::strtoull(PQcmdTuples(result.get()), nullptr, 10);
}

uint64_t PostgresConnection::load(const std::string& table, const SourceColumns& columns,
                                  const NextRows& next) {
  using namespace std::string_literals;
  const bool is_binary =
      std::ranges::all_of(columns, [](const SourceColumn& own) { return own.stored.is_native; });
  const auto copy =
      std::format("COPY {} ({}) FROM STDIN (FORMAT {})", table,
                  names_of(columns, postgres_dialect()), is_binary ? "binary" : "text");
  require(Result(PQexec(connection_.get(), copy.c_str()), PQclear).get(), PGRES_COPY_IN);
  std::string bytes = is_binary ? "PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0"s : "";
  const auto send = [&] {
    constexpr size_t kMostMessageBytes = size_t{1} << 20U;
    for (size_t sent = 0; sent < bytes.size(); sent += kMostMessageBytes) {
      const auto size = static_cast<int>(std::min(bytes.size() - sent, kMostMessageBytes));
      if (PQputCopyData(connection_.get(), &bytes[sent], size) < 0) require(nullptr, PGRES_COPY_IN);
    }
    bytes.clear();
  };
  try {
    while (const auto chunk = next()) {
      is_binary ? encode_postgres_rows(*chunk, bytes) : spell_postgres_rows(*chunk, columns, bytes);
      send();
    }
    if (is_binary) bytes += "\xff\xff";
    send();
  } catch (const std::exception&) {
    PQputCopyEnd(connection_.get(), "the statement has failed");
    throw;
  }
  PQputCopyEnd(connection_.get(), nullptr);
  const Result result(PQgetResult(connection_.get()), PQclear);
  if (error_field(result.get(), PG_DIAG_SQLSTATE).starts_with("22"))
    throw duckdb::ConversionException(message_with_column(result.get()));
  require_done(result.get());
  discard();
  return std::strtoull(PQcmdTuples(result.get()), nullptr, 10);
}

void PostgresConnection::create(const NewTable& table) {
  execute(
      std::format("CREATE TABLE {} ({})", postgres_dialect().path(table.table), table.definition));
}

void PostgresConnection::drop(const SourceTable& table, bool cascades) {
  execute(
      std::format("DROP TABLE {}{}", postgres_dialect().path(table), cascades ? " CASCADE" : ""));
}

std::string PostgresConnection::make_staging(const std::string&, const std::string& definition,
                                             const std::string& /*key*/) {
  execute(std::format("CREATE TABLE {} ({})", kStaging, definition));
  return kStaging;
}

// A row that another has changed since the snapshot makes the statement itself fail.
void PostgresConnection::check_match(const SourceTables& table, const Match& match) {
  check("SELECT FROM " + match.table, table);
  execute("ANALYZE " + match.staging);
}

void PostgresConnection::drop_staging() { execute(std::format("DROP TABLE {}", kStaging)); }

}  // namespace scoter
