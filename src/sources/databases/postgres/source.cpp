#include "sources/databases/driver/built_in_sources.hpp"
#include "sources/databases/driver/connection_text.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/postgres/postgres.hpp"

namespace scoter {
namespace {

PostgresOptions parse_text(const std::string& text) {
  // libpq's own message would quote the text, perhaps at its password.
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(
      PQconninfoParse(text.c_str(), nullptr), PQconninfoFree);
  if (!parsed) {
    throw duckdb::InvalidInputException(
        "the connection text must be libpq's keyword=value pairs, such as 'host=… dbname=…', or a "
        "postgresql:// URI");
  }
  PostgresOptions options;
  for (const PQconninfoOption* option = parsed.get(); option->keyword; ++option) {
    if (option->val) options[option->keyword] = option->val;
  }
  // With a bare @ or / in a URI's password, the rest of it lands here, and errors would show it.
  const auto holds = [&](const char* keyword, const char* letters) {
    return options.contains(keyword) &&
           options.at(keyword).find_first_of(letters, 1) != std::string::npos;
  };
  if (text.starts_with("postgres") &&
      (holds("host", "@") || holds("port", "@") || holds("dbname", "@"))) {
    throw duckdb::InvalidInputException("in a URI, write @ as %40 and / as %2F");
  }
  return options;
}

PostgresOptions parse_options(const std::string& text, const Credentials& secret) {
  Credentials fields;
  for (const auto& [field, value] : secret) fields[field == "database" ? "dbname" : field] = value;
  PostgresOptions options = over_secret(parse_text(text), fields);
  options.insert({{"fallback_application_name", "scoter"},
                  {"keepalives_idle", "10"},
                  {"keepalives_interval", "5"},
                  {"keepalives_count", "4"}});
  // libpq would wait for minutes.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only read
  if (!std::getenv("PGCONNECT_TIMEOUT")) options.emplace("connect_timeout", "10");
  return options;
}

class PostgresSource final : public Source {
 public:
  // What the latest connection found out.
  struct Facts {
    PostgresConnection::Login login;
    PostgresOptions resolved;
    bool is_on_this_machine = true;
  };

  explicit PostgresSource(PostgresOptions options) : options_(std::move(options)) {}

  Facts facts() const {
    const std::scoped_lock lock(mutex_);
    return facts_;
  }
  std::string describe() const override {
    return pairs_of(options_, {"host", "port", "dbname", "user", "service"});
  }
  const Dialect& dialect() const override { return *dialect_; }
  size_t most_connections() const override { return most_connections_; }
  std::string default_schema() const override {
    const std::scoped_lock lock(mutex_);
    return facts_.login.schema.empty() ? "public" : facts_.login.schema;
  }

  std::unique_ptr<SourceConnection> connect() const override {
    auto connection = std::make_unique<PostgresConnection>(options_);
    Facts found{connection->log_in(), connection->resolved_options(),
                connection->is_on_this_machine()};
    dialect_ = &postgres_dialect(connection->text_abilities());
    most_connections_ = found.login.most_connections;
    const std::scoped_lock lock(mutex_);
    if (!facts_.login.schema.empty()) found.login.schema = facts_.login.schema;
    facts_ = std::move(found);
    return connection;
  }

 private:
  PostgresOptions options_;
  mutable std::mutex mutex_;
  mutable Facts facts_;
  mutable std::atomic<const Dialect*> dialect_ = &postgres_dialect();
  mutable std::atomic<size_t> most_connections_ = SIZE_MAX;
};

// It only runs statements that the head has written.
class ViewedSource final : public Source {
 public:
  ViewedSource(PostgresView view, std::string name)
      : view_(std::move(view)), name_(std::move(name)) {}

  std::string describe() const override { return name_; }
  std::string default_schema() const override { return "public"; }
  const Dialect& dialect() const override { return postgres_dialect(); }

  // A balancer may pick the right server next time, and the last range's connection may have
  // closed.
  std::unique_ptr<SourceConnection> connect() const override {
    constexpr int kMostTries = 6;
    constexpr std::chrono::milliseconds kPause{20};
    constexpr std::chrono::seconds kPatience{10};
    const auto start = std::chrono::steady_clock::now();
    for (int tries = 1;; ++tries) {
      try {
        auto connection = std::make_unique<PostgresConnection>(view_.options);
        connection->keep_to(view_.snapshot, kPatience);
        return connection;
      } catch (const duckdb::IOException& error) {
        if (tries == kMostTries || std::chrono::steady_clock::now() > start + kPatience / 2)
          throw duckdb::IOException({{kUnsharedSource, name_}},
                                    duckdb::ErrorData(error).RawMessage());
      }
      std::this_thread::sleep_for(kPause * tries);
    }
  }

 private:
  PostgresView view_;
  std::string name_;
};

}  // namespace

bool is_postgres(const Source& source) { return dynamic_cast<const PostgresSource*>(&source); }

PostgresView view_of(const Source& source) {
  return {dynamic_cast<const PostgresSource&>(source).facts().resolved};
}

std::shared_ptr<Source> source_in(PostgresView view, std::string name) {
  return std::make_shared<ViewedSource>(std::move(view), std::move(name));
}

bool is_reachable_from_elsewhere(const Source& source) {
  return !dynamic_cast<const PostgresSource&>(source).facts().is_on_this_machine;
}

void add_postgres(duckdb::DatabaseInstance& database) {
  add_source_type(database, "scoter_postgres",
                  [](const std::string& text, const Credentials& secret) {
                    return std::make_shared<PostgresSource>(parse_options(text, secret));
                  },
                  {"host", "port", "database", "dbname", "user", "password", "sslmode",
                   "sslrootcert", "sslcert", "sslkey", "sslpassword"});
}

}  // namespace scoter
