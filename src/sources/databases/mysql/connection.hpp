#pragma once

#include "sources/databases/driver/socket.hpp"
#include "sources/databases/mysql/drafts.hpp"

namespace scoter {

/// Sets nothing outside its transactions, so a pooler may hand it on between them.
class MySqlConnection final : public WritingConnection {
 public:
  explicit MySqlConnection(MySqlOptions options);
  MySqlConnection(const MySqlConnection&) = delete;
  MySqlConnection& operator=(const MySqlConnection&) = delete;
  ~MySqlConnection() override;

  bool is_mariadb() const { return client_.is_mariadb(); }
  size_t most_connections() const { return most_connections_; }

  std::vector<std::string> schemas() override;
  std::vector<std::string> system_schemas() override {
    return {"information_schema", "mysql", "performance_schema", "sys"};
  }
  std::vector<SourceTable> tables(const std::string& schema,
                                  const std::optional<std::string>& name) override;
  void start(const std::string& query, const std::vector<Sql>& columns) override;
  void fetch(DataChunk& chunk) override;
  void cancel() override { socket_.shut(); }
  // An idle connection has something to read only when the server has hung up.
  bool is_alive() override { return !socket_.has_input(); }

  std::string begin() override { return begin_as("READ ONLY"); }
  void stop() override;
  void discard() override;
  void recover() override;
  void end() override;

  std::string begin_for_changes(bool /*is_certain*/) override { return begin_as(""); }
  void open_change() override;
  void keep_change() override;
  void commit() override;
  void will_change(const SourceTable* table) override;
  bool sees_snapshot(const std::string& query, size_t columns) override;
  bool deletes_affect_its_rows(const SourceTable& table) override;
  uint64_t execute(const std::string& statement) override { return client_.execute(statement); }
  uint64_t load(const std::string& table, const SourceColumns& columns,
                const NextRows& next) override;
  void create(const NewTable& table) override { drafts_.create(table); }
  void drop(const SourceTable& table, bool /*cascades*/) override { drafts_.drop(table); }
  std::string make_staging(const std::string& schema, const std::string& definition,
                           const std::string& key) override;
  void check_match(const SourceTables& table, const Match& match) override;
  void drop_staging() override;
  std::vector<Sql> describe(const std::string& statement, const std::string& word) override;
  uint64_t pass(const std::string& statement, const std::vector<Sql>& columns,
                const TakeRows& take) override;
  bool defines_in_transactions() const override { return false; }

 private:
  std::string begin_as(std::string_view mode);
  void leave_implied_transaction() const;
  MySqlRows ask(const std::string& query) const;

  const MySqlOptions options_;
  const MySqlClient client_;
  const Socket socket_{mysql_get_socket(client_.handle())};
  const unsigned long thread_ = mysql_thread_id(client_.handle());
  const std::vector<std::string> server_;
  MySqlDrafts drafts_{client_};
  std::string setting_;
  std::string resetting_;
  size_t most_connections_ = SIZE_MAX;
  bool has_begun_ = false;
  bool may_change_ = false;
  bool is_changing_ = false;
  std::string staging_;
  std::atomic<bool> was_stopped_ = false;
  MySqlResult result_{nullptr, mysql_free_result};
  std::vector<Sql> columns_;
};

}  // namespace scoter
