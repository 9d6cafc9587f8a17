#include "scoter/server.hpp"

#include <arrow/flight/server_auth.h>

#include <duckdb/main/valid_checker.hpp>

#include "scoter/scoter.hpp"
#include "server/confinement.hpp"
#include "server/flight_listener.hpp"
#include "server/flight_sql.hpp"
#include "server/gate.hpp"
#include "server/transactions.hpp"
#include "service/database.hpp"
#include "service/recursion.hpp"

namespace scoter {
namespace {

ServerOptions secured(ServerOptions options) {
  options.listening = secured(options.listening, kClientToken);
  if (options.listening.token == kClusterToken.find()) {
    throw duckdb::InvalidInputException(
        "SCOTER_CLIENT_TOKEN must differ from SCOTER_TOKEN, or clients could call the workers");
  }
  return options;
}

void initialize(duckdb::Connection& connection, const ServerOptions& options) {
  const Controlled controlled({}, connection);
  const auto run = [&](const std::string& sql) {
    for (auto& statement : connection.ExtractStatements(sql)) controlled.run(std::move(statement));
  };
  // An error would quote its statement, which may hold a password.
  try {
    run("SET scoter_workers = " + Value(options.workers).ToSQLString());
    run(options.init);
  } catch (const std::exception& exception) {
    const duckdb::ErrorData error(exception);
    throw duckdb::Exception(error.Type(),
                            error.RawMessage().substr(0, error.RawMessage().find("\n\nLINE ")));
  }
  if (!connection.IsAutoCommit())
    throw duckdb::InvalidInputException("The init script leaves a transaction open");
  auto& database = *connection.context->db;
  limit_wildcards(database);
  refuse_files_in_transactions(database);
  allow_invalidation(database, false);
  if (!options.unconfined) confine_clients(connection, options);
}

}  // namespace

class SqlServer::Service {
 public:
  explicit Service(const ServerOptions& options)
      : log_(options.listening.log_level),
        database_(open(options.database)),
        own_(database_),
        activity_(options.max_queries, log_,
                  [this] { allow_invalidation(*database_.instance, true); }),
        stalls_(activity_, std::chrono::seconds(options.idle_seconds)),
        sessions_(database_, own_, options),
        flight_(make_flight_sql(database_, sessions_, activity_, stalls_)) {
    for (const auto& plugin : options.plugins) load_plugin(database_, plugin);
    own_.take_turn([&](duckdb::Connection& connection) { initialize(connection, options); });
    monitor_.emplace(
        options.listening, log_, [this] { return is_ready(); }, [this] { return metrics(); });
    // The gate has checked the token of a handshake, like that of any call. A client that stands
    // still, in a debugger say, answers no ping.
    address_ = start(*flight_, options.listening, log_, std::chrono::seconds(options.idle_seconds),
                     make_gate(options.listening.token, sessions_, log_),
                     std::make_shared<arrow::flight::NoOpAuthHandler>());
  }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() { stop(*flight_); }

  const std::string& address() const { return address_; }
  Activity& activity() { return activity_; }

 private:
  bool is_ready() const {
    return !activity_.is_draining() && !duckdb::ValidChecker::IsInvalidated(*database_.instance);
  }

  std::vector<Metric> metrics() {
    auto all = activity_.metrics();
    all.emplace_back("scoter_server_sessions", "Open sessions", sessions_.size());
    all.emplace_back("scoter_server_memory_bytes", "Memory that DuckDB has handed out",
                     duckdb::BufferManager::GetBufferManager(*database_.instance).GetUsedMemory());
    return all;
  }

  Log log_;
  duckdb::DuckDB database_;
  SharedConnection own_;
  Activity activity_;
  Stalls stalls_;
  Sessions sessions_;
  std::unique_ptr<arrow::flight::FlightServerBase> flight_;
  std::optional<Monitor> monitor_;
  std::string address_;
};

SqlServer::SqlServer(const ServerOptions& options) {
  limit_recursion_in_process();
  service_ = std::make_unique<Service>(secured(options));
}

SqlServer::~SqlServer() = default;

std::string SqlServer::address() const { return service_->address(); }

void SqlServer::drain() { service_->activity().drain(); }

bool SqlServer::is_idle() const { return service_->activity().is_idle(); }

}  // namespace scoter
