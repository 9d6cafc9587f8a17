#include "sources/databases/sqlite/connection.hpp"

#include <duckdb/common/exception/conversion_exception.hpp>

#include "sources/databases/sqlite/values.hpp"

namespace scoter {
namespace {

// Long enough for a writer's usual commit.
constexpr int kBusyMilliseconds = 10'000;

// The first read shows that it is a database, and takes a transaction's snapshot.
constexpr const char* kFirstRead = "SELECT 1 FROM sqlite_schema LIMIT 1";

// No statement reaches another file, or sets something for the whole process. VACUUM attaches a
// database without a name.
int keep_to_the_file(void*, int action, const char* subject, const char*, const char*,
                     const char*) {
  const std::string name = duckdb::StringUtil::Lower(subject ? subject : "unknown");
  const bool leaves = (action == SQLITE_ATTACH && !name.empty()) ||
                      (action == SQLITE_PRAGMA &&
                       (name.ends_with("_store_directory") || name.ends_with("_heap_limit")));
  return leaves ? SQLITE_DENY : SQLITE_OK;
}

}  // namespace

// SQLite's own wait doesn't see an interrupt. A writer doesn't wait to move pages out of its cache:
// it can keep them, and the reader in its way may be feeding it.
int SqliteConnection::wait_for_a_lock(void* connection, int tries) {
  constexpr int kPauseMilliseconds = 10;
  const auto& own = *static_cast<SqliteConnection*>(connection);
  const bool only_spills =
      own.is_changing_ && sqlite3_txn_state(own.database_.get(), "main") == SQLITE_TXN_WRITE;
  if (own.is_stopped_ || only_spills || tries >= kBusyMilliseconds / kPauseMilliseconds) return 0;
  sqlite3_sleep(kPauseMilliseconds);
  return 1;
}

SqliteConnection::Database SqliteConnection::open(const std::string& path) {
  const bool may_create = path.starts_with("file:") && path.find("mode=rwc") != std::string::npos;
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
                                         (may_create ? SQLITE_OPEN_CREATE : 0),
                                     nullptr);
  Database database(opened, sqlite3_close_v2);
  if (status != SQLITE_OK)
    throw duckdb::IOException("can't open \"%s\": %s", path, sqlite3_errstr(status));
  return database;
}

SqliteConnection::SqliteConnection(std::string path)
    : path_(std::move(path)), database_(open(path_)) {
  constexpr int kStepsBetweenLooks = 1000;
  sqlite3_busy_handler(database_.get(), wait_for_a_lock, this);
  // An interrupt would be lost if it came just before a statement.
  sqlite3_progress_handler(
      database_.get(), kStepsBetweenLooks,
      [](void* is_stopped) { return *static_cast<std::atomic<bool>*>(is_stopped) ? 1 : 0; },
      &is_stopped_);
  sqlite3_set_authorizer(database_.get(), keep_to_the_file, nullptr);
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  tidy_on_close(false);
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_ENABLE_FKEY, 1, nullptr);
  add_exact_functions(database_.get());
  ask(kFirstRead);
}

// The last connection moves the log into the file, which one that has only read shouldn't touch.
void SqliteConnection::tidy_on_close(bool does) const {
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, does ? 0 : 1, nullptr);
}

void SqliteConnection::start(const std::string& query, const std::vector<Sql>& columns) {
  statement_ = prepare(query);
  columns_ = columns;
}

void SqliteConnection::fetch(DataChunk& chunk) {
  idx_t rows = 0;
  for (; statement_ && rows < STANDARD_VECTOR_SIZE; ++rows) {
    if (!step(statement_)) {
      statement_.reset();
      break;
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      store_sqlite_value(columns_[i], sqlite3_column_value(statement_.get(), static_cast<int>(i)),
                         chunk.data[i], rows);
    }
  }
  chunk.SetCardinality(rows);
}

// A file that was replaced, or a link that now leads elsewhere, would go on giving the old rows.
bool SqliteConnection::is_alive() try {
  int moved = 0;
  sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved == 0 && std::string_view(sqlite3_db_filename(open(path_).get(), "main")) ==
                           sqlite3_db_filename(database_.get(), "main");
} catch (const duckdb::IOException&) {
  return false;
}

// One that has read can't wait for another writer, as that may be waiting for it.
std::string SqliteConnection::begin_for_changes(bool is_certain) {
  ask(is_certain ? "BEGIN IMMEDIATE" : "BEGIN");
  ask(kFirstRead);
  return "";
}

void SqliteConnection::recover() {
  is_stopped_ = false;
  if (sqlite3_get_autocommit(database_.get()) != 0)
    throw duckdb::IOException("an error has ended the transaction");
  if (!is_changing_) return;
  ask("ROLLBACK TO scoter");
  keep_change();
}

void SqliteConnection::open_change() {
  tidy_on_close(true);
  ask("SAVEPOINT scoter");
  is_changing_ = true;
}

void SqliteConnection::keep_change() {
  ask("RELEASE scoter");
  is_changing_ = false;
}

void SqliteConnection::commit() try {
  execute("COMMIT");
} catch (const duckdb::IOException& error) {
  throw Rejection(duckdb::ErrorData(error).RawMessage() + ", so nothing changed");
}

void SqliteConnection::fail() const {
  const int code = sqlite3_errcode(database_.get());
  const std::string message = sqlite3_errmsg(database_.get());
  if (code == SQLITE_MISMATCH) throw duckdb::ConversionException(message);
  if (code == SQLITE_CONSTRAINT) throw duckdb::ConstraintException(message);
  if (code == SQLITE_ERROR || code == SQLITE_TOOBIG || code == SQLITE_FULL)
    throw Rejection(message);
  throw duckdb::IOException(message);
}

SqliteConnection::Statement SqliteConnection::prepare(const std::string& query) const {
  const auto next = [&](const char* text, const char** rest) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database_.get(), text, -1, &prepared, rest) != SQLITE_OK) fail();
    return Statement(prepared, sqlite3_finalize);
  };
  const char* rest = nullptr;
  Statement statement = next(query.c_str(), &rest);
  if (!statement || (*rest != '\0' && next(rest, nullptr)))
    throw Rejection("it takes exactly one statement at a time");
  return statement;
}

bool SqliteConnection::step(const Statement& statement) const {
  const int status = sqlite3_step(statement.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) fail();
  return status == SQLITE_ROW;
}

SqliteRows SqliteConnection::ask(const std::string& query) const try {
  SqliteRows rows;
  for (const Statement statement = prepare(query); step(statement);) {
    auto& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement.get()); ++i)
      row.emplace_back(text_of(sqlite3_column_value(statement.get(), i)));
  }
  return rows;
} catch (const Rejection& rejection) {
  throw duckdb::IOException(rejection.what());
}

}  // namespace scoter
