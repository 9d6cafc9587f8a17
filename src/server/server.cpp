#include "scoter/server.hpp"

#include <arrow/flight/server_auth.h>

#include <duckdb/main/valid_checker.hpp>

#include "base/random_name.hpp"
#include "scoter/scoter.hpp"
#include "server/confinement.hpp"
#include "server/flight_listener.hpp"
#include "server/flight_sql.hpp"
#include "server/gate.hpp"
#include "server/transactions.hpp"
#include "service/connections.hpp"
#include "service/database.hpp"
#include "service/recursion.hpp"
#include "session/page/page.hpp"

namespace scoter {
namespace {

ServerOptions secured(ServerOptions options) {
  if (options.unconfined && !options.users_file.empty())
    throw duckdb::InvalidInputException("--unconfined would lift the rights that --users gives");
  // Named users need no shared token, so none is made for them.
  std::string& token = options.listening.token;
  if (token.empty() && !options.users_file.empty()) token = kClientToken.find();
  if (token.empty() && !options.users_file.empty()) token = random_name();
  options.listening = secured(options.listening, kClientToken);
  check_token(token);
  if (options.listening.token == kClusterToken.find()) {
    throw duckdb::InvalidInputException(
        "SCOTER_CLIENT_TOKEN must differ from SCOTER_TOKEN, or clients could call the workers");
  }
  return options;
}

// Gives the files that clients reach, unless that is all.
std::shared_ptr<const FileAccess> initialize(duckdb::Connection& connection,
                                             const ServerOptions& options) {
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
  connection.context->config.enable_progress_bar = true;  // for scoter_queries()
  connection.context->config.print_progress_bar = false;
  return options.unconfined ? nullptr : confine_clients(connection, options);
}

}  // namespace

class SqlServer::Service {
 public:
  explicit Service(const ServerOptions& options)
      : log_(options.listening.log_level),
        database_(open(options.database)),
        own_(database_),
        accounts_(set_up(options)),
        activity_(*database_.instance, options.max_queries, log_,
                  [this] { allow_invalidation(*database_.instance, true); }),
        stalls_(activity_, std::chrono::seconds(options.idle_seconds)),
        sessions_(database_, own_, *accounts_, options),
        flight_(make_flight_sql(database_, sessions_, activity_, stalls_)) {
    activity_.set_limits(accounts_->all());
    own_.take_turn([&](duckdb::Connection& connection) {
      page_ = std::make_unique<LivePage>(
          *connection.context, [this](const HttpRequest& request) { return log_in(request); });
    });
    const HttpHandler page = [this](const HttpRequest& request) { return page_->answer(request); };
    monitor_.emplace(
        options.listening, log_, [this] { return is_ready(); }, [this] { return metrics(); }, page);
    if (!options.https_address.empty()) {
      https_.emplace(options.https_address, options.listening, /*with_tls=*/true, page);
      log_.info("showing_page", {{"address", https_->address()}});
    }
    // The gate has checked the token of a handshake, like that of any call. A client that stands
    // still, in a debugger say, answers no ping.
    address_ = start(*flight_, options.listening, log_, std::chrono::seconds(options.idle_seconds),
                     make_gate(*accounts_, sessions_, log_),
                     std::make_shared<arrow::flight::NoOpAuthHandler>());
  }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() { stop(*flight_); }

  const std::string& address() const { return address_; }
  Activity& activity() { return activity_; }

  void reload_users() try {
    accounts_->reload();
    activity_.cancel_runs_of([&](const User& user) { return !accounts_->has(user); });
    activity_.set_limits(accounts_->all());
    sessions_.close_outdated();
    log_.info("users_read");
  } catch (const duckdb::Exception& error) {
    log_.warn("users_refused", {{"error", duckdb::ErrorData(error).RawMessage()}});
  }

 private:
  std::unique_ptr<Accounts> set_up(const ServerOptions& options) {
    QueryLog::of(*database_.instance)->list_only_reported();
    for (const auto& plugin : options.plugins) load_plugin(database_, plugin);
    std::unique_ptr<Accounts> accounts;
    own_.take_turn([&](duckdb::Connection& connection) {
      accounts =
          std::make_unique<Accounts>(*connection.context, options, initialize(connection, options));
    });
    return accounts;
  }

  std::optional<Viewer> log_in(const HttpRequest& request) {
    if (const auto user = accounts_->find(request.token)) return user->viewer();
    log_.warn("wrong_token", {{"peer", request.peer}});
    return std::nullopt;
  }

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
  std::unique_ptr<Accounts> accounts_;
  Activity activity_;
  Stalls stalls_;
  Sessions sessions_;
  std::unique_ptr<arrow::flight::FlightServerBase> flight_;
  std::unique_ptr<LivePage> page_;
  std::optional<Monitor> monitor_;
  std::optional<HttpServer> https_;
  std::string address_;
};

SqlServer::SqlServer(const ServerOptions& options) {
  limit_recursion_in_process();
  service_ = std::make_unique<Service>(secured(options));
}

SqlServer::~SqlServer() = default;

std::string SqlServer::address() const { return service_->address(); }

void SqlServer::reload_users() { service_->reload_users(); }

void SqlServer::drain() { service_->activity().drain(); }

bool SqlServer::is_idle() const { return service_->activity().is_idle(); }

}  // namespace scoter
