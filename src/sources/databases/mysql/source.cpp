#include "sources/databases/driver/built_in_sources.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/mysql/connection.hpp"

namespace scoter {
namespace {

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
