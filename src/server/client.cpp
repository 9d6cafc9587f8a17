#include "server/client.hpp"

#include <duckdb/main/client_data.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "base/connection.hpp"
#include "server/transactions.hpp"
#include "session/connection_state.hpp"
#include "session/statement_kind.hpp"

namespace scoter {
namespace {

using Statements = duckdb::vector<duckdb::unique_ptr<duckdb::SQLStatement>>;

Statements parse(duckdb::Connection& connection, const std::string& sql) {
  connection.context->ClearInterrupt();
  Statements statements = connection.ExtractStatements(sql);
  if (statements.empty()) throw duckdb::InvalidInputException("The SQL holds no statement");
  if (statements.size() == 1) return statements;
  duckdb::Parser parser(connection.context->GetParserOptions());
  parser.ParseQuery(sql);
  auto& whole = parser.statements;
  if (whole.size() != 1 || kind_of(*whole[0]) != Statement::Kind::query) return statements;
  whole[0] = find_pivot_columns(connection, std::move(whole[0]));
  return std::move(whole);
}

// Only the last statement takes parameters. Its result may spill.
Result run_all(duckdb::Connection& connection, const Statements& statements,
               const Arguments& arguments, Activity::Run& run) {
  const Controlled controlled(run.control, connection);
  duckdb::QueryParameters how;
  how.memory_type = duckdb::QueryResultMemoryType::BUFFER_MANAGED;
  Result result;
  for (const auto& statement : statements) {
    require_sound_transaction(connection, *statement);
    const auto pending = controlled.plan(
        statement->Copy(), statement == statements.back() ? arguments : Arguments(), how);
    run.query = ConnectionState::of(*connection.context).query_id();
    result = materialized(Controlled::finish(*pending));
  }
  return result;
}

int64_t changed_rows(duckdb::MaterializedQueryResult& result) {
  const bool counts = result.properties.return_type == duckdb::StatementReturnType::CHANGED_ROWS;
  return counts && result.RowCount() == 1 ? result.GetValue(0, 0).GetValue<int64_t>() : 0;
}

bool controls_transaction(const duckdb::unique_ptr<duckdb::SQLStatement>& statement) {
  return kind_of(*statement) == Statement::Kind::transaction;
}

[[noreturn]] void refuse_transaction() {
  throw duckdb::TransactionException("This transaction has ended, or there never was such a one");
}

}  // namespace

Client::Client(duckdb::DuckDB& database, SharedConnection& server, Driver driver)
    : connection_(database), driver_(driver) {
  connection_.state()->serve_with(*server.state());
  server.take_turn([&](duckdb::Connection& from) {
    connection_.take_turn([&](duckdb::Connection& to) {
      ConnectionSettings::of(*from.context).apply_to(*to.context);
    });
  });
}

Client::Transaction Client::transaction() const {
  const std::scoped_lock lock(mutex_);
  return transaction_;
}

void Client::take_turn(const std::function<void(duckdb::Connection&)>& use) {
  connection_.take_turn([&](duckdb::Connection& connection) {
    const auto note = [this](duckdb::TransactionContext* own) {
      const std::scoped_lock lock(mutex_);
      transaction_.is_open = !own->IsAutoCommit();
      transaction_.has_written =
          own->HasActiveTransaction() && own->ActiveTransaction().ModifiedDatabase();
      if (!transaction_.is_open) transaction_.id.clear();
    };
    const std::unique_ptr<duckdb::TransactionContext, decltype(note)> at_the_end(
        &connection.context->transaction, note);
    use(connection);
  });
}

duckdb::Connection Client::open_sibling(ClientContext& like) {
  auto sibling = connection_.open_sibling();
  ConnectionSettings::of(like).apply_to(*sibling.context);
  ConnectionState::of(*sibling.context).serve(connection_.state(), nullptr);
  return sibling;
}

void Client::with_statements(
    const Command& command,
    const std::function<void(duckdb::Connection&, const Statements&)>& use) {
  take_turn([&](duckdb::Connection& connection) {
    const std::string open = transaction().id;
    if (!command.transaction.empty() && command.transaction != open) refuse_transaction();
    std::optional<duckdb::Connection> outside;
    if (command.transaction != open) outside = open_sibling(*connection.context);
    const Statements statements = parse(outside ? *outside : connection, command.sql);
    if (!open.empty() && std::ranges::any_of(statements, controls_transaction)) {
      throw duckdb::TransactionException(
          "The driver has begun a transaction. End it by the driver's own commit or rollback, or "
          "switch autocommit on");
    }
    use(outside ? *outside : connection, statements);
    if (outside) ConnectionSettings::of(*outside->context).apply_to(*connection.context);
  });
}

Arguments Client::arguments(const Command& command, const duckdb::SQLStatement& statement,
                            size_t row) const {
  Arguments all = command.parameters->arguments(statement, row);
  for (auto& [name, data] : all)
    data = duckdb::BoundParameterData(driver_.argument(data.GetValue()));
  return all;
}

Shape Client::describe(const Command& command, Activity::Run& run) {
  Shape shape;
  with_statements(command, [&](duckdb::Connection& connection, const Statements& statements) {
    const auto& last = *statements.back();
    // A later statement may need what an earlier one makes. And ROLLBACK must pass in a
    // transaction that has failed.
    if (statements.size() > 1 || controls_transaction(statements[0])) {
      shape = unknown_shape(*connection.context, last, driver_);
      return;
    }
    require_sound_transaction(connection, last);
    const Controlled controlled(run.control, connection);
    const bool is_bound = command.parameters->rows.size() == 1;
    shape = shape_of(*connection.context, last,
                     is_bound ? arguments(command, last, 0) : Arguments(), driver_);
  });
  return shape;
}

std::shared_ptr<Answer> Client::query(const Command& command,
                                      const std::shared_ptr<Activity::Run>& run) {
  if (const auto& [names, rows] = *command.parameters; !names.empty() && rows.size() != 1)
    throw duckdb::InvalidInputException("A query takes one row of parameters, not %d", rows.size());
  std::shared_ptr<Answer> answer;
  with_statements(command, [&](duckdb::Connection& connection, const Statements& statements) {
    const Arguments values = arguments(command, *statements.back(), 0);
    // On a connection of its own, a query leaves the session free while its rows are read. But it
    // would see neither the open transaction nor the seed of random().
    if (statements.size() == 1 && statements[0]->type == duckdb::StatementType::SELECT_STATEMENT &&
        connection.IsAutoCommit() && !ConnectionState::of(*connection.context).is_seeded()) {
      auto sibling = open_sibling(*connection.context);
      auto& state = ConnectionState::of(*sibling.context);
      // A driver that is cancelled before it has asked for the rows tells the server nothing.
      state.hold_tasks();
      answer =
          std::make_shared<Answer>(run, driver_, std::move(sibling), statements[0]->Copy(), values);
      if (!state.is_seeded()) return;
    }
    answer = std::make_shared<Answer>(run, driver_, *connection.context,
                                      run_all(connection, statements, values, *run));
  });
  return answer;
}

int64_t Client::update(const Command& command, Activity::Run& run) {
  const size_t times = command.parameters->names.empty() ? 1 : command.parameters->rows.size();
  int64_t changed = 0;
  with_statements(command, [&](duckdb::Connection& connection, const Statements& statements) {
    const bool needs_transaction = times > 1 && connection.IsAutoCommit();
    if (needs_transaction) connection.BeginTransaction();
    try {
      for (size_t row = 0; row < times; ++row) {
        changed += changed_rows(
            *run_all(connection, statements, arguments(command, *statements.back(), row), run));
      }
    } catch (const std::exception&) {
      if (times > 1) fail_transaction(connection);
      if (needs_transaction && !connection.IsAutoCommit()) connection.Rollback();
      throw;
    }
    if (needs_transaction) connection.Commit();
  });
  return changed;
}

Result Client::ask(const std::string& sql, const std::vector<Value>& values, Activity::Run& run) {
  Result result;
  take_turn([&](duckdb::Connection& connection) {
    const Parameters parameters{std::vector<std::string>(values.size()), {values}};
    const Statements statements = parse(connection, sql);
    result = run_all(connection, statements, parameters.arguments(*statements.back(), 0), run);
  });
  return result;
}

void Client::begin(const std::string& transaction) {
  take_turn([&](duckdb::Connection& connection) {
    if (!connection.IsAutoCommit())
      throw duckdb::TransactionException("A session can have one transaction at a time");
    connection.BeginTransaction();
    const std::scoped_lock lock(mutex_);
    transaction_.id = transaction;
  });
}

void Client::end(const std::string& transaction, bool commits, Activity::Run& run) {
  take_turn([&](duckdb::Connection& connection) {
    if (transaction != this->transaction().id) refuse_transaction();
    run_all(connection, parse(connection, commits ? "COMMIT" : "ROLLBACK"), {}, run);
  });
}

}  // namespace scoter
