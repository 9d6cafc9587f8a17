#include "scoter/session.hpp"

#include <duckdb/parser/parser.hpp>

#include "cluster/membership/discovery.hpp"
#include "scoter/scoter.hpp"
#include "service/database.hpp"
#include "session/frames/bound_query.hpp"
#include "session/frames/file_relation.hpp"
#include "session/frames/frame_query.hpp"
#include "session/frames/frame_tables.hpp"
#include "session/statement_kind.hpp"

namespace scoter {
namespace {

std::shared_ptr<SharedConnection> connect(duckdb::DuckDB database, const std::string& workers) {
  load(database);
  auto shared = std::make_shared<SharedConnection>(database);
  shared->take_turn([&](duckdb::Connection& connection) {
    run_statement(connection, "SET scoter_workers = " + Value(workers).ToSQLString());
    // For Control::progress().
    connection.context->config.enable_progress_bar = true;
    connection.context->config.print_progress_bar = false;
  });
  return shared;
}

// Parses as the connection does: integer_division, for one, changes what `/` means.
Parsed parse_query(const ClientContext& context, const std::string& sql) {
  duckdb::Parser parser(context.GetParserOptions());
  parser.ParseQuery(sql);
  require_one_statement(parser.statements.size());
  if (kind_of(*parser.statements[0]) != Statement::Kind::query) {
    throw duckdb::InvalidInputException(
        "Session::sql takes only queries. Run a statement that changes something with "
        "Session::execute");
  }
  return std::move(parser.statements[0]);
}

Arguments arguments_of(const std::map<std::string, Value>& parameters) {
  Arguments arguments;
  for (const auto& [name, value] : parameters) arguments.emplace(name, value);
  return arguments;
}

}  // namespace

Session::Session(const std::string& workers) : connection_(connect(open(), workers)) {}

Session::Session(duckdb::DuckDB& database, const std::string& workers)
    : connection_(connect(duckdb::DuckDB(*database.instance), workers)) {}

Session::~Session() { connection_->state()->unpersist_all(); }

DataFrame Session::sql(const std::string& query,
                       const std::map<std::string, Value>& parameters) const {
  std::shared_ptr<const DataFrame::Query> frame;
  connection_->take_turn([&](duckdb::Connection& connection) {
    ClientContext& context = *connection.context;
    auto statement = parse_query(context, query);
    const ReadingTransaction transaction(context);
    context.ClearInterrupt();
    statement = find_pivot_columns(Controlled({}, connection), std::move(statement));
    std::shared_ptr<const Relation> bound =
        std::make_shared<BoundQuery>(context, std::move(statement), arguments_of(parameters));
    auto snapshot = ConnectionSnapshot::of(context);
    snapshot.origin += " from\n" + query;
    frame = std::make_shared<DataFrame::Query>(connection_, std::move(snapshot), std::move(bound));
  });
  return DataFrame(std::move(frame));
}

DataFrame Session::table(const std::string& name) const {
  const auto parts = table_named(name);
  return sql("FROM " +
             duckdb::ParseInfo::QualifierToString(parts.catalog, parts.schema, parts.name));
}

DataFrame Session::read(std::string function, Texts paths, Options options) const {
  if (paths.empty()) throw duckdb::InvalidInputException("%s needs at least one path", function);
  auto snapshot = connection_->now();
  snapshot.origin +=
      std::format(" from\n{}('{}'{})", function, paths[0], paths.size() > 1 ? ", …" : "");
  const DataFrame::Query::Make make = [function = std::move(function), paths = std::move(paths),
                                       options = std::move(options)](ClientContext& context) {
    return std::make_shared<FileRelation>(context, function, paths, options);
  };
  return DataFrame(std::make_shared<DataFrame::Query>(connection_, std::move(snapshot), make));
}

DataFrame Session::read_parquet(Texts paths, Options options) const {
  return read("read_parquet", std::move(paths), std::move(options));
}

DataFrame Session::read_csv(Texts paths, Options options) const {
  return read("read_csv", std::move(paths), std::move(options));
}

DataFrame Session::read_json(Texts paths, Options options) const {
  return read("read_json", std::move(paths), std::move(options));
}

Result Session::execute(const std::string& statements, const Control& control) {
  Result result;
  connection_->take_turn([&](duckdb::Connection& connection) {
    const Controlled controlled(control, connection);
    for (auto& statement : connection.ExtractStatements(statements))
      result = materialized(controlled.run(std::move(statement)));
    if (!result) result = connection.Query("");
  });
  return result;
}

Result Session::execute(const Statement& statement, const std::map<std::string, Value>& parameters,
                        const Control& control) {
  Arguments arguments = arguments_of(parameters);
  Result result;
  connection_->take_turn([&](duckdb::Connection& connection) {
    const Controlled controlled(control, connection);
    auto parts = connection.ExtractStatements(statement.sql());
    if (!parts.empty())
      duckdb::PreparedStatement::VerifyParameters(arguments, parts.back()->named_param_map);
    for (auto& part : parts) {
      const Arguments own = &part == &parts.back() ? arguments : Arguments();
      result = materialized(controlled.finish(*controlled.plan(std::move(part), own, {})));
    }
    if (!result) result = connection.Query("");
  });
  return result;
}

void Session::use_token(std::string token) {
  connection_->state()->discovery().use_token(std::move(token));
}

Rules& Session::rules() { return connection_->state()->rules(); }

void Session::add_operator(const std::string& name, ProcessorFactory factory) {
  connection_->state()->change_registry(
      [&](Registry& all, Rules&) { all.operators().add(name, std::move(factory)); });
}

void Session::load_operators(const std::filesystem::path& library) {
  connection_->state()->change_registry(
      [&](Registry& all, Rules& rules) { all.load(library, rules); });
}

void Session::load_plugin(const std::filesystem::path& file) {
  connection_->take_turn([&](duckdb::Connection& connection) {
    duckdb::DuckDB database(*connection.context->db);
    scoter::load_plugin(database, file);
  });
}

}  // namespace scoter
