#include <duckdb/common/exception/conversion_exception.hpp>
#include <filesystem>

#include "sources/databases/driver/built_in_sources.hpp"
#include "sources/databases/sqlite/sqlite.hpp"
#include "sources/databases/sqlite/values.hpp"

namespace scoter {
namespace {

using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)>;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// Long enough for a writer's usual commit.
constexpr int kBusyMilliseconds = 10'000;

Database open(const std::string& path) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(
      path.c_str(), &opened, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database(opened, sqlite3_close_v2);
  if (status != SQLITE_OK)
    throw duckdb::IOException("can't open \"%s\": %s", path, sqlite3_errstr(status));
  return database;
}

std::string_view file_of(const Database& database) {
  return sqlite3_db_filename(database.get(), "main");
}

class SqliteConnection final : public SnapshotConnection {
 public:
  explicit SqliteConnection(std::string path) : path_(std::move(path)), database_(open(path_)) {
    constexpr int kStepsBetweenLooks = 1000;
    sqlite3_busy_handler(database_.get(), wait_for_a_lock, &is_stopped_);
    // An interrupt would be lost if it came just before a statement.
    sqlite3_progress_handler(
        database_.get(), kStepsBetweenLooks,
        [](void* is_stopped) { return *static_cast<std::atomic<bool>*>(is_stopped) ? 1 : 0; },
        &is_stopped_);
    add_exact_functions(database_.get());
    read_the_schema();
  }

  std::vector<std::string> schemas() override { return {"main"}; }
  std::vector<SourceTable> tables(const std::string& schema,
                                  const std::optional<std::string>& name) override {
    return schema == "main" ? catalog_.tables(name) : std::vector<SourceTable>();
  }

  void start(const std::string& query, const std::vector<Sql>& columns) override {
    statement_ = prepare(query);
    columns_ = columns;
  }

  void fetch(DataChunk& chunk) override {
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

  void cancel() override { stop(); }

  // A file that was replaced, or a link that now leads elsewhere, would go on giving the old rows.
  bool is_alive() override try {
    int moved = 0;
    sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved == 0 && file_of(open(path_)) == file_of(database_);
  } catch (const duckdb::IOException&) {
    return false;
  }

  std::string begin() override {
    ask("BEGIN");
    read_the_schema();
    return "";
  }
  void stop() override { is_stopped_ = true; }
  void discard() override { statement_.reset(); }
  void recover() override {
    is_stopped_ = false;
    if (sqlite3_get_autocommit(database_.get()) != 0)
      throw duckdb::IOException("an error has ended the transaction");
  }
  void end() override { ask("ROLLBACK"); }

 private:
  // SQLite's own wait doesn't see an interrupt.
  static int wait_for_a_lock(void* is_stopped, int tries) {
    constexpr int kPauseMilliseconds = 10;
    if (*static_cast<std::atomic<bool>*>(is_stopped) ||
        tries >= kBusyMilliseconds / kPauseMilliseconds)
      return 0;
    sqlite3_sleep(kPauseMilliseconds);
    return 1;
  }

  // The first read shows that it is a database, and takes a transaction's snapshot.
  void read_the_schema() const { ask("SELECT 1 FROM sqlite_schema LIMIT 1"); }

  [[noreturn]] void fail() const {
    const int code = sqlite3_errcode(database_.get());
    const std::string message = sqlite3_errmsg(database_.get());
    if (code == SQLITE_MISMATCH) throw duckdb::ConversionException(message);
    if (code == SQLITE_ERROR || code == SQLITE_TOOBIG || code == SQLITE_FULL)
      throw Rejection(message);
    throw duckdb::IOException(message);
  }

  Statement prepare(const std::string& query) const {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database_.get(), query.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
      fail();
    return {prepared, sqlite3_finalize};
  }

  bool step(const Statement& statement) const {
    const int status = sqlite3_step(statement.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) fail();
    return status == SQLITE_ROW;
  }

  SqliteRows ask(const std::string& query) const try {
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

  std::string path_;
  std::atomic<bool> is_stopped_ = false;
  Database database_;
  SqliteCatalog catalog_{[this](const std::string& query) { return ask(query); }};
  Statement statement_{nullptr, sqlite3_finalize};
  std::vector<Sql> columns_;
};

class SqliteSource final : public Source {
 public:
  explicit SqliteSource(std::string path) : path_(std::move(path)) {}

  std::string describe() const override { return path_; }
  std::string default_schema() const override { return "main"; }
  const Dialect& dialect() const override { return sqlite_dialect(); }
  // Each open transaction holds one, and they cost no server anything.
  size_t usual_connections() const override { return 100; }
  std::unique_ptr<SourceConnection> connect() const override {
    return std::make_unique<SqliteConnection>(path_);
  }

 private:
  std::string path_;
};

// So that later connections open the same file from any working folder.
std::string absolute_path(const std::string& text, duckdb::FileSystem& files) {
  constexpr std::string_view kScheme = "file:";
  if (text.empty()) throw duckdb::InvalidInputException("name the file of the database");
  if (!text.starts_with(kScheme)) return std::filesystem::absolute(files.ExpandPath(text));
  if (text.starts_with("file:/")) return text;
  return std::format("{}{}/{}", kScheme,
                     duckdb::StringUtil::URLEncode(std::filesystem::current_path(), false),
                     text.substr(kScheme.size()));
}

}  // namespace

void add_sqlite(duckdb::DatabaseInstance& database) {
  add_source_type(
      database, "scoter_sqlite", [&database](const std::string& text, const Credentials&) {
        return std::make_shared<SqliteSource>(absolute_path(text, database.GetFileSystem()));
      });
}

}  // namespace scoter
