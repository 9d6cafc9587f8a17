#include "scoter/session.hpp"

#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/statement/multi_statement.hpp>

#include "scoter/scoter.hpp"
#include "session/data_frame.hpp"
#include "session/statement_kind.hpp"

namespace scoter {
namespace {

using Parsed = duckdb::unique_ptr<duckdb::SQLStatement>;

std::shared_ptr<SharedConnection> connect(duckdb::DuckDB database, const std::string& workers) {
  load(database);
  auto shared = std::make_shared<SharedConnection>(database);
  shared->take_turn([&](duckdb::Connection& connection) {
    const auto set = connection.Query("SET scoter_workers = " + Value(workers).ToSQLString());
    if (set->HasError()) set->ThrowError();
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

// A PIVOT without IN must read its values now, because they are its columns.
Parsed find_pivot_columns(duckdb::Connection& connection, Parsed statement) {
  if (statement->type != duckdb::StatementType::MULTI_STATEMENT) return statement;
  auto& parts = statement->Cast<duckdb::MultiStatement>().statements;
  for (auto& part : parts | std::views::take(parts.size() - 1)) {
    const auto made = connection.Query(std::move(part));
    if (made->HasError()) made->ThrowError();
  }
  return std::move(parts.back());
}

}  // namespace

Session::Session(const std::string& workers)
    : connection_(connect(duckdb::DuckDB(nullptr), workers)) {}

Session::Session(duckdb::DuckDB& database, const std::string& workers)
    : connection_(connect(duckdb::DuckDB(*database.instance), workers)) {}

DataFrame Session::sql(const std::string& query) const {
  std::shared_ptr<const DataFrame::Query> frame;
  connection_->take_turn([&](duckdb::Connection& connection) {
    ClientContext& context = *connection.context;
    auto statement = parse_query(context, query);
    const ReadingTransaction transaction(context);
    context.ClearInterrupt();
    BoundQuery bound(context, find_pivot_columns(connection, std::move(statement)));
    frame = std::make_shared<DataFrame::Query>(connection_, Moment::of(context), std::move(bound));
  });
  return DataFrame(std::move(frame));
}

Result Session::execute(const std::string& statements) {
  duckdb::unique_ptr<duckdb::QueryResult> result;
  connection_->take_turn(
      [&](duckdb::Connection& connection) { result = connection.Query(statements); });
  while (result->next) result = std::move(result->next);
  if (result->HasError()) result->ThrowError();
  return duckdb::unique_ptr_cast<duckdb::QueryResult, duckdb::MaterializedQueryResult>(
      std::move(result));
}

Rules& Session::rules() { return connection_->state()->rules(); }

void Session::add_operator(const std::string& name, ProcessorFactory factory) {
  connection_->state()->change_operators(
      [&](Operators& all) { all.add(name, std::move(factory)); });
}

void Session::load_operators(const std::filesystem::path& library) {
  connection_->state()->change_operators([&](Operators& all) { all.load(library); });
}

}  // namespace scoter
