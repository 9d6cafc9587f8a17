#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

std::string trimmed(const char* message) {
  std::string text = message ? message : "";
  duckdb::StringUtil::Trim(text);
  return text;
}

PGconn* open(PostgresOptions options) {
  options["client_encoding"] = "UTF8";
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : options) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  return PQconnectdbParams(keywords.data(), values.data(), 0);
}

}  // namespace

PostgresConnection::PostgresConnection(const PostgresOptions& options)
    : connection_(open(options), PQfinish) {
  // Older ones can't search a range of pages.
  constexpr int kLeastVersion = 14;
  if (PQstatus(connection_.get()) != CONNECTION_OK)
    throw duckdb::IOException(trimmed(PQerrorMessage(connection_.get())));
  if (PQserverVersion(connection_.get()) < kLeastVersion * 10'000) {
    throw duckdb::IOException("it is PostgreSQL %s, and Scoter needs %d or later",
                              trimmed(PQparameterStatus(connection_.get(), "server_version")),
                              kLeastVersion);
  }
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  cancel_.reset(PQcancelCreate(connection_.get()));
}

PostgresConnection::Login PostgresConnection::log_in() {
  const auto row = ask(R"(
SELECT current_schema(),
       CASE WHEN NOT rolsuper THEN least(nullif(rolconnlimit, -1), nullif(datconnlimit, -1)) END,
       pg_catalog.has_function_privilege('pg_catalog.pg_export_snapshot()', 'EXECUTE'),
       pg_catalog.version() LIKE '%linux%'
FROM pg_catalog.pg_roles, pg_catalog.pg_database
WHERE rolname = session_user AND datname = current_database())")
                       .at(0);
  may_export_ = row[2] == "t";
  notices_hangups_ = row[3] == "t";
  return {row[0], row[1].empty() ? SIZE_MAX : std::stoull(row[1])};
}

void PostgresConnection::require(const PGresult* result, ExecStatusType wanted) const {
  if (PQresultStatus(result) == wanted) return;
  const std::string state = trimmed(PQresultErrorField(result, PG_DIAG_SQLSTATE));
  std::string message = trimmed(PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
  if (message.empty()) message = trimmed(PQerrorMessage(connection_.get()));
  // A timeout, a lock that isn't granted or an operator's order would hit a simpler statement too.
  const bool is_final = state.empty() || state.starts_with("08") || state.starts_with("55") ||
                        state.starts_with("57");
  if (is_final) throw duckdb::IOException(message);
  throw Rejection(message);
}

PostgresConnection::Rows PostgresConnection::run(const std::string& statements) {
  if (PQsendQuery(connection_.get(), statements.c_str()) == 0) require(nullptr, PGRES_COMMAND_OK);
  Result last(nullptr, PQclear);
  while (Result next{PQgetResult(connection_.get()), PQclear}) {
    const bool has_failed = last && PQresultStatus(last.get()) != PGRES_TUPLES_OK;
    if (!has_failed && PQresultStatus(next.get()) != PGRES_COMMAND_OK) last = std::move(next);
  }
  if (!last) return {};
  require(last.get(), PGRES_TUPLES_OK);
  Rows rows(static_cast<size_t>(PQntuples(last.get())));
  for (int row = 0; auto& values : rows) {
    for (int i = 0; i < PQnfields(last.get()); ++i)
      values.emplace_back(PQgetvalue(last.get(), row, i));
    ++row;
  }
  return rows;
}

PostgresConnection::Rows PostgresConnection::ask(const std::string& statements) try {
  return run(statements);
} catch (const Rejection& rejection) {
  throw duckdb::IOException(rejection.what());
}

void PostgresConnection::start(const std::string& query, const std::vector<Sql>& columns) {
  const auto copy = std::format("COPY ({}) TO STDOUT (FORMAT binary)", query);
  const Result result(
      PQexecParams(connection_.get(), copy.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0),
      PQclear);
  require(result.get(), PGRES_COPY_OUT);
  columns_ = columns;
  is_copying_ = awaits_header_ = true;
}

void PostgresConnection::fetch(DataChunk& chunk) {
  constexpr size_t kHeaderBytes = 19;
  constexpr size_t kMostChunkBytes = size_t{8} << 20U;  // so that huge values come few at a time
  idx_t rows = 0;
  for (size_t total = 0; is_copying_ && rows < STANDARD_VECTOR_SIZE && total < kMostChunkBytes;) {
    char* buffer = nullptr;
    const int size = PQgetCopyData(connection_.get(), &buffer, 0);
    const std::unique_ptr<char, decltype(&PQfreemem)> owner(buffer, PQfreemem);
    if (size < 0) {
      // Only the statement's own result tells a whole answer from one that broke off.
      is_copying_ = false;
      require(Result(PQgetResult(connection_.get()), PQclear).get(), PGRES_COMMAND_OK);
      discard();
      break;
    }
    std::string_view bytes(buffer, static_cast<size_t>(size));
    total += bytes.size();
    if (std::exchange(awaits_header_, false)) bytes = bytes.substr(kHeaderBytes);
    if (!bytes.empty() && bytes != "\xff\xff") decode_postgres_row(bytes, columns_, chunk, rows++);
  }
  chunk.SetCardinality(rows);
}

void PostgresConnection::stop() {
  PQcancelBlocking(cancel_.get());
  PQcancelReset(cancel_.get());
}

void PostgresConnection::discard() {
  for (char* buffer = nullptr; is_copying_ && PQgetCopyData(connection_.get(), &buffer, 0) >= 0;)
    PQfreemem(buffer);
  is_copying_ = false;
  while (const Result more{PQgetResult(connection_.get()), PQclear}) {
    if (PQstatus(connection_.get()) != CONNECTION_OK) require(more.get(), PGRES_COMMAND_OK);
  }
}

// The first read takes the server's last message, and the second finds the socket closed.
bool PostgresConnection::is_alive() {
  for (int read = 0; read < 2; ++read) PQconsumeInput(connection_.get());
  return PQstatus(connection_.get()) == CONNECTION_OK;
}

PostgresOptions PostgresConnection::resolved_options() const {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> all(
      PQconninfo(connection_.get()), PQconninfoFree);
  PostgresOptions options;
  for (const PQconninfoOption* option = all.get(); option && option->keyword; ++option) {
    if (option->val && *option->val != '\0') options[option->keyword] = option->val;
  }
  for (const char* local : {"service", "servicefile", "passfile", "hostaddr"}) options.erase(local);
  options["host"] = PQhost(connection_.get());
  options["hostaddr"] = PQhostaddr(connection_.get());
  options["port"] = PQport(connection_.get());
  options["password"] = PQpass(connection_.get());
  return options;
}

// Texts that differ in another encoding of several bytes may be the same in UTF-8.
TextAbilities PostgresConnection::text_abilities() const {
  const std::string name = trimmed(PQparameterStatus(connection_.get(), "server_encoding"));
  return {.equates = !name.starts_with("EUC") && name != "MULE_INTERNAL",
          .sorts = name == "UTF8" || name == "LATIN1" || name == "SQL_ASCII",
          .counts_letters = name != "SQL_ASCII"};
}

bool PostgresConnection::is_on_this_machine() const {
  const std::string address = PQhostaddr(connection_.get());
  return address.empty() || address.starts_with("127.") || address == "::1";
}

}  // namespace scoter
