#include "sources/databases/driver/built_in_sources.hpp"
#include "sources/databases/driver/socket.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/mysql/client.hpp"

namespace scoter {
namespace {

struct Setting {
  std::string_view name;
  std::string_view value;
  bool is_only_for_mariadb = false;
};

// Each of these would otherwise change or cut an answer. A slow reader must not be dropped.
constexpr auto kSettings = std::to_array<Setting>({
    {"sql_mode", "''"},
    {"sql_select_limit", "18446744073709551615"},
    {"sql_auto_is_null", "0"},
    {"max_sort_length", "8388608"},
    {"net_write_timeout", "86400"},
    // It sorts only if 15 keys of the greatest length fit.
    {"sort_buffer_size", "greatest(@@sort_buffer_size, 8388608)", true},
    // That cache takes 'Ann' for 'ann'.
    {"optimizer_switch", "'subquery_cache=off'", true},
});

// The server's own sql_select_limit holds for a query without one.
constexpr const char* kAllRows = " LIMIT 18446744073709551615";

// An address may lead to several servers, and each numbers its connections.
std::vector<std::string> identity_of(const MySqlClient& client) {
  return client.ask("SELECT @@hostname, @@port, @@server_id LIMIT 1").at(0);
}

// Sets nothing outside its transactions, so a pooler may hand it on between them.
class MySqlConnection final : public SnapshotConnection {
 public:
  explicit MySqlConnection(MySqlOptions options) : options_(std::move(options)), client_(options_) {
    std::vector<Setting> own;
    std::ranges::copy_if(kSettings, std::back_inserter(own), [&](const Setting& setting) {
      return is_mariadb() || !setting.is_only_for_mariadb;
    });
    const auto usual =
        ask("SELECT " +
            scoter::join(own, ", ",
                         [](const Setting& setting) { return std::format("@@{}", setting.name); }) +
            ", @@max_user_connections")
            .at(0);
    for (size_t i = 0; i < own.size(); ++i) {
      const std::string start = std::format("{}{} = ", i > 0 ? ", " : "SET SESSION ", own[i].name);
      setting_ += start + std::string(own[i].value);
      resetting_ += start + (own[i].value.starts_with('\'') ? quoted(usual[i], '\'') : usual[i]);
    }
    // One is left for stopping a statement.
    if (const int64_t limit = std::stoll(usual.back()); limit > 0)
      most_connections_ = static_cast<size_t>(limit - 1);
  }
  MySqlConnection(const MySqlConnection&) = delete;
  MySqlConnection& operator=(const MySqlConnection&) = delete;
  // Freeing a result would first read all of its rows.
  ~MySqlConnection() override {
    if (result_) socket_.shut();
  }

  bool is_mariadb() const { return client_.is_mariadb(); }
  size_t most_connections() const { return most_connections_; }

  std::vector<std::string> schemas() override {
    std::vector<std::string> names;
    for (auto& row : ask("SELECT schema_name FROM information_schema.schemata")) {
      if (std::ranges::count(system_schemas(), row[0]) == 0) names.push_back(std::move(row[0]));
    }
    return names;
  }

  std::vector<std::string> system_schemas() override {
    return {"information_schema", "mysql", "performance_schema", "sys"};
  }

  std::vector<SourceTable> tables(const std::string& schema,
                                  const std::optional<std::string>& name) override {
    return mysql_tables(
        is_mariadb(), [this](const std::string& query) { return ask(query); }, schema, name);
  }

  void start(const std::string& query, const std::vector<Sql>& columns) override {
    if (mysql_real_query(client_.handle(), query.data(), query.size()) != 0) client_.fail();
    result_.reset(mysql_use_result(client_.handle()));
    if (!result_) client_.fail();
    columns_ = columns;
  }

  void fetch(DataChunk& chunk) override {
    MySqlDecoder decoder(columns_, chunk);
    while (result_ && decoder.has_room()) {
      if (MYSQL_ROW values = mysql_fetch_row(result_.get())) {
        decoder.add(values, mysql_fetch_lengths(result_.get()));
      } else {
        if (mysql_errno(client_.handle()) != 0) client_.fail();
        result_.reset();
      }
    }
    decoder.finish();
  }

  void cancel() override { socket_.shut(); }
  // An idle connection has something to read only when the server has hung up.
  bool is_alive() override { return !socket_.has_input(); }

  std::string begin() override {
    has_begun_ = true;
    client_.ask(setting_);
    client_.ask("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    client_.ask("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
    client_.ask("SAVEPOINT scoter");
    return "";
  }

  // The server notices a closed socket only when it next writes, so a second connection tells it.
  void stop() override try {
    was_stopped_ = true;
    const MySqlClient other(options_, true);
    if (identity_of(other) == server_) other.ask(std::format("KILL QUERY {}", thread_));
  } catch (const duckdb::IOException&) {  // NOLINT(bugprone-empty-catch): it is tried again
  }

  void discard() override { result_.reset(); }

  // A KILL that came between two statements may hit the next one. No lock lasts beyond a statement.
  void recover() override {
    if (was_stopped_.exchange(false)) mysql_query(client_.handle(), "DO SLEEP(0)");
    client_.ask("ROLLBACK TO SAVEPOINT scoter");
  }

  void end() override {
    roll_back();
    client_.ask(resetting_);
    has_begun_ = false;
  }

 private:
  void roll_back() const { client_.ask("ROLLBACK AND NO CHAIN NO RELEASE"); }

  // Where autocommit is off, a look at the catalog begins a transaction.
  MySqlRows ask(const std::string& query) const {
    MySqlRows rows = client_.ask(query + kAllRows);
    if (!has_begun_ && (client_.handle()->server_status & SERVER_STATUS_IN_TRANS) != 0) roll_back();
    return rows;
  }

  const MySqlOptions options_;
  const MySqlClient client_;
  const Socket socket_{mysql_get_socket(client_.handle())};
  const unsigned long thread_ = mysql_thread_id(client_.handle());
  const std::vector<std::string> server_ = identity_of(client_);
  std::string setting_;
  std::string resetting_;
  size_t most_connections_ = SIZE_MAX;
  bool has_begun_ = false;
  std::atomic<bool> was_stopped_ = false;
  MySqlResult result_{nullptr, mysql_free_result};
  std::vector<Sql> columns_;
};

class MySqlSource final : public Source {
 public:
  explicit MySqlSource(MySqlOptions options) : options_(std::move(options)) {}

  std::string describe() const override {
    return pairs_of(options_, {"host", "port", "socket", "database", "user"});
  }
  std::string default_schema() const override {
    return options_.contains("database") ? options_.at("database") : DEFAULT_SCHEMA;
  }
  const Dialect& dialect() const override { return mysql_dialect(is_mariadb_); }
  size_t most_connections() const override { return most_connections_; }

  std::unique_ptr<SourceConnection> connect() const override {
    auto connection = std::make_unique<MySqlConnection>(options_);
    is_mariadb_ = connection->is_mariadb();
    most_connections_ = connection->most_connections();
    return connection;
  }

 private:
  MySqlOptions options_;
  // Known from the first connection on, which is that of ATTACH.
  mutable std::atomic<bool> is_mariadb_ = false;
  mutable std::atomic<size_t> most_connections_ = SIZE_MAX;
};

}  // namespace

void add_mysql(duckdb::DatabaseInstance& database) {
  add_source_type(database, "scoter_mysql",
                  [](const std::string& text, const Credentials& secret) {
                    return std::make_shared<MySqlSource>(parse_mysql_options(text, secret));
                  },
                  {"host", "port", "socket", "database", "user", "password", "ssl_mode", "ssl_ca",
                   "ssl_capath", "ssl_cert", "ssl_key", "ssl_cipher", "ssl_crl"});
}

}  // namespace scoter
