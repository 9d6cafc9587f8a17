#include <sys/socket.h>

#include "federation/postgres/postgres.hpp"

namespace scoter {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

std::string trimmed(const char* message) {
  std::string text = message ? message : "";
  duckdb::StringUtil::Trim(text);
  return text;
}

}  // namespace

PostgresConnection::PostgresConnection(const PostgresOptions& options,
                                       std::function<void(PostgresConnection&)> prelude)
    : prelude_(std::move(prelude)) {
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : options) {
    keywords.push_back(keyword.c_str());
    values.push_back(value.c_str());
  }
  keywords.push_back(nullptr);
  connection_.reset(PQconnectdbParams(keywords.data(), values.data(), 0));
  if (PQstatus(connection_.get()) != CONNECTION_OK)
    throw duckdb::IOException(trimmed(PQerrorMessage(connection_.get())));
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  cancel_.reset(PQcancelCreate(connection_.get()));
  // The styles fix how the types that read as text are written.
  ask("SET client_encoding = 'UTF8'; SET default_transaction_read_only = on; SET DateStyle = "
      "'ISO'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3");
}

void PostgresConnection::check(PGresult* result, ExecStatusType wanted) {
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

PostgresConnection::Rows PostgresConnection::ask(const std::string& statements) {
  const Result result(PQexec(connection_.get(), statements.c_str()), PQclear);
  try {
    if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) check(result.get(), PGRES_TUPLES_OK);
  } catch (const Rejection& rejection) {
    throw duckdb::IOException(rejection.what());
  }
  Rows rows(static_cast<size_t>(PQntuples(result.get())));
  for (int row = 0; auto& values : rows) {
    for (int i = 0; i < PQnfields(result.get()); ++i)
      values.emplace_back(PQgetvalue(result.get(), row, i));
    ++row;
  }
  return rows;
}

void PostgresConnection::start(const std::string& query, const std::vector<Sql>& columns) {
  if (prelude_) prelude_(*this);
  const auto copy = std::format("COPY ({}) TO STDOUT (FORMAT binary)", query);
  const Result result(
      PQexecParams(connection_.get(), copy.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0),
      PQclear);
  check(result.get(), PGRES_COPY_OUT);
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
      check(Result(PQgetResult(connection_.get()), PQclear).get(), PGRES_COMMAND_OK);
      while (PGresult* more = PQgetResult(connection_.get())) PQclear(more);
      break;
    }
    std::string_view bytes(buffer, static_cast<size_t>(size));
    total += bytes.size();
    if (std::exchange(awaits_header_, false)) bytes = bytes.substr(kHeaderBytes);
    if (!bytes.empty() && bytes != "\xff\xff") decode_postgres_row(bytes, columns_, chunk, rows++);
  }
  chunk.SetCardinality(rows);
}

// Closing the socket ends our wait, and the request ends the server's work.
void PostgresConnection::cancel() {
  shutdown(PQsocket(connection_.get()), SHUT_RDWR);
  PQcancelBlocking(cancel_.get());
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

bool PostgresConnection::is_on_this_machine() const {
  const std::string address = PQhostaddr(connection_.get());
  return address.empty() || address.starts_with("127.") || address == "::1";
}

}  // namespace scoter
