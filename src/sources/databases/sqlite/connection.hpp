#pragma once

#include "sources/databases/sqlite/sqlite.hpp"

namespace scoter {

class SqliteConnection final : public WritingConnection {
 public:
  explicit SqliteConnection(std::string path);

  std::vector<std::string> schemas() override { return {"main"}; }
  std::vector<SourceTable> tables(const std::string& schema,
                                  const std::optional<std::string>& name) override {
    return schema == "main" ? catalog_.tables(name) : std::vector<SourceTable>();
  }
  void start(const std::string& query, const std::vector<Sql>& columns) override;
  void fetch(DataChunk& chunk) override;
  void cancel() override { stop(); }
  bool is_alive() override;

  std::string begin() override { return begin_for_changes(false); }
  void stop() override { is_stopped_ = true; }
  void discard() override { statement_.reset(); }
  void recover() override;
  void end() override { ask("ROLLBACK"); }

  std::string begin_for_changes(bool is_certain) override;
  void open_change() override;
  void keep_change() override;
  void commit() override;
  uint64_t execute(const std::string& statement) override;
  uint64_t load(const std::string& table, const SourceColumns& columns,
                const NextRows& next) override;
  void create(const NewTable& table) override;
  void drop(const SourceTable& table, bool cascades) override;
  std::string make_staging(const std::string& schema, const std::string& definition,
                           const std::string& key) override;
  void drop_staging() override;
  std::vector<Sql> describe(const std::string& statement, const std::string& word) override;
  uint64_t pass(const std::string& statement, const std::vector<Sql>& columns,
                const TakeRows& take) override;

 private:
  using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)>;
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  static int wait_for_a_lock(void* connection, int tries);
  static Database open(const std::string& path);
  void tidy_on_close(bool does) const;
  [[noreturn]] void fail() const;
  Statement prepare(const std::string& query) const;
  bool step(const Statement& statement) const;
  SqliteRows ask(const std::string& query) const;
  std::vector<Sql> columns_of(const Statement& statement) const;

  std::string path_;
  std::atomic<bool> is_stopped_ = false;
  Database database_;
  SqliteCatalog catalog_{[this](const std::string& query) { return ask(query); }};
  Statement statement_{nullptr, sqlite3_finalize};
  std::vector<Sql> columns_;
  bool is_changing_ = false;
};

}  // namespace scoter
