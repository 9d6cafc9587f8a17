#include <filesystem>

#include "federation/built_in_sources.hpp"
#include "federation/spelling.hpp"
#include "federation/sqlite/sqlite.hpp"
#include "federation/text_values.hpp"

namespace scoter {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// Long enough for a writer's usual commit.
constexpr int kBusyMilliseconds = 10'000;

std::string_view text_at(sqlite3_stmt* row, int column) {
  const bool is_blob = sqlite3_column_type(row, column) == SQLITE_BLOB;
  const auto* bytes = static_cast<const char*>(is_blob ? sqlite3_column_blob(row, column)
                                                       : sqlite3_column_text(row, column));
  return bytes ? std::string_view(bytes, static_cast<size_t>(sqlite3_column_bytes(row, column)))
               : "";
}

void store_value(const Sql& column, sqlite3_stmt* statement, int index, Vector& vector, idx_t row) {
  const int found = sqlite3_column_type(statement, index);
  const LogicalTypeId wanted = column.type.id();
  if (found == SQLITE_NULL) {
    duckdb::FlatVector::SetNull(vector, row, true);
  } else if (wanted == LogicalTypeId::BIGINT && found == SQLITE_INTEGER) {
    duckdb::FlatVector::GetData<int64_t>(vector)[row] = sqlite3_column_int64(statement, index);
  } else if (wanted == LogicalTypeId::DOUBLE &&
             (found == SQLITE_INTEGER || found == SQLITE_FLOAT)) {
    duckdb::FlatVector::GetData<double>(vector)[row] = sqlite3_column_double(statement, index);
  } else if (wanted == LogicalTypeId::VARCHAR && found == SQLITE_FLOAT) {
    vector.SetValue(
        row,
        Value::DOUBLE(sqlite3_column_double(statement, index)).ToString());  // all of its digits
  } else if (wanted == LogicalTypeId::VARCHAR || wanted == LogicalTypeId::BLOB) {
    store_text(column, vector, row, text_at(statement, index));
  } else {
    const std::string text(text_at(statement, index));
    const bool may_fit = wanted != LogicalTypeId::BIGINT && wanted != LogicalTypeId::DOUBLE &&
                         Value::StringIsValid(text);
    Value value = may_fit ? Value(text) : Value();
    if (!may_fit || !value.DefaultTryCastAs(column.type)) refuse_value(column, quoted(text, '\''));
    vector.SetValue(row, value);
  }
}

class SqliteConnection final : public SourceConnection {
 public:
  explicit SqliteConnection(const std::string& path) {
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2(path.c_str(), &opened,
                        SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    if (status != SQLITE_OK)
      throw duckdb::IOException("can't open \"%s\": %s", path, sqlite3_errstr(status));
    sqlite3_busy_handler(opened, wait_for_a_lock, this);
    add_exact_functions(opened);
    ask("SELECT count(*) FROM sqlite_schema");
    is_utf8_ = ask("PRAGMA encoding").at(0).at(0) == "UTF-8";
  }

  std::vector<std::string> schemas() override { return {"main"}; }

  std::vector<SourceTable> tables(const std::string& schema,
                                  const std::optional<std::string>& name) override {
    std::vector<SourceTable> found;
    if (schema != "main") return found;
    const std::string filter =
        name ? "name = " + quoted(*name, '\'') + " COLLATE NOCASE" : "name NOT GLOB 'sqlite_*'";
    for (const auto& row :
         ask("SELECT name, type FROM sqlite_schema WHERE type IN ('table', 'view') AND " +
             filter)) {
      try {
        found.push_back(describe(row[0], name && row[1] == "table"));
      } catch (const duckdb::IOException&) {
        if (name) throw;  // a broken view shouldn't hide the other tables
      }
    }
    return found;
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
      for (size_t i = 0; i < columns_.size(); ++i)
        store_value(columns_[i], statement_.get(), static_cast<int>(i), chunk.data[i], rows);
    }
    chunk.SetCardinality(rows);
  }

  void cancel() override {
    is_cancelled_ = true;
    sqlite3_interrupt(database_.get());
  }

  // A file that was replaced would go on giving its old rows.
  bool is_alive() override {
    int moved = 0;
    sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved == 0;
  }

 private:
  // SQLite's own wait doesn't see an interrupt.
  static int wait_for_a_lock(void* connection, int tries) {
    constexpr int kPauseMilliseconds = 10;
    if (static_cast<SqliteConnection*>(connection)->is_cancelled_ ||
        tries >= kBusyMilliseconds / kPauseMilliseconds)
      return 0;
    sqlite3_sleep(kPauseMilliseconds);
    return 1;
  }

  SourceTable describe(const std::string& name, bool counts) {
    SourceTable table{"main", name};
    for (const auto& column : ask(std::format(
             "SELECT name, type, \"notnull\" FROM pragma_table_xinfo({}) WHERE hidden <> 1",
             quoted(name, '\'')))) {
      table.columns.emplace_back(sqlite_column(column[0], column[1], is_utf8_)).nullable =
          column[2] == "0";
    }
    // The last row's number is free to find, but says little where the user chose it.
    constexpr double kMostGuessedRows = 1e9;
    if (counts &&
        ask("SELECT wr FROM pragma_table_list(" + quoted(name, '\'') + ")").at(0).at(0) == "0") {
      const auto last =
          ask("SELECT CAST(coalesce(max(_rowid_), 1) AS INTEGER) FROM " + quoted(name, '"'));
      table.rows = std::clamp(std::stod(last.at(0).at(0)), 1.0, kMostGuessedRows);
    }
    return table;
  }

  [[noreturn]] void fail() const {
    const int code = sqlite3_errcode(database_.get());
    const std::string message = sqlite3_errmsg(database_.get());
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

  std::vector<std::vector<std::string>> ask(const std::string& query) const {
    std::vector<std::vector<std::string>> rows;
    try {
      for (const Statement statement = prepare(query); step(statement);) {
        auto& row = rows.emplace_back();
        for (int i = 0; i < sqlite3_column_count(statement.get()); ++i)
          row.emplace_back(text_at(statement.get(), i));
      }
    } catch (const Rejection& rejection) {
      throw duckdb::IOException(rejection.what());
    }
    return rows;
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> database_{nullptr, sqlite3_close_v2};
  bool is_utf8_ = true;
  std::atomic<bool> is_cancelled_ = false;
  Statement statement_{nullptr, sqlite3_finalize};
  std::vector<Sql> columns_;
};

class SqliteSource final : public Source {
 public:
  explicit SqliteSource(std::string path) : path_(std::move(path)) {}

  std::string describe() const override { return path_; }
  std::string default_schema() const override { return "main"; }
  const Dialect& dialect() const override { return sqlite_dialect(); }
  std::unique_ptr<SourceConnection> connect() const override {
    return std::make_unique<SqliteConnection>(path_);
  }

 private:
  std::string path_;
};

}  // namespace

void add_sqlite(duckdb::DatabaseInstance& database) {
  add_source_type(database, "scoter_sqlite",
                  [&database](const std::string& text, const Credentials&) {
                    if (text.starts_with("file:")) return std::make_shared<SqliteSource>(text);
                    if (text.empty())
                      throw duckdb::InvalidInputException("name the file of the database");
                    return std::make_shared<SqliteSource>(
                        std::filesystem::absolute(database.GetFileSystem().ExpandPath(text)));
                  });
}

}  // namespace scoter
