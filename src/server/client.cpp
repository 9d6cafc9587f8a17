#include "server/client.hpp"

#include <duckdb/main/client_data.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "base/connection.hpp"
#include "server/transactions.hpp"
#include "session/connection_state.hpp"
#include "session/statement_kind.hpp"
#include "sources/databases/connections/transactions.hpp"

namespace scoter {
namespace {

using Statements = duckdb::vector<duckdb::unique_ptr<duckdb::SQLStatement>>;

Statements parse(duckdb::Connection& connection, const std::string& sql, Activity::Run& run) {
  connection.context->ClearInterrupt();
  Statements statements = connection.ExtractStatements(sql);
  if (statements.empty()) throw duckdb::InvalidInputException("The SQL holds no statement");
  if (statements.size() == 1) return statements;
  duckdb::Parser parser(connection.context->GetParserOptions());
  parser.ParseQuery(sql);
  auto& whole = parser.statements;
  if (whole.size() != 1 || kind_of(*whole[0]) != Statement::Kind::query) return statements;
  whole[0] = find_pivot_columns(Controlled(run.control, connection), std::move(whole[0]));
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
    ConnectionState::of(*connection.context).report_to(run.record);
    const auto pending = controlled.plan(
        statement->Copy(), statement == statements.back() ? arguments : Arguments(), how);
    run.query = ConnectionState::of(*connection.context).query_id();
    result = materialized(controlled.finish(*pending));
    if (const auto changed = changed_rows(*result)) run.add_rows(*changed);
  }
  return result;
}

bool controls_transaction(const duckdb::unique_ptr<duckdb::SQLStatement>& statement) {
  return kind_of(*statement) == Statement::Kind::transaction;
}

[[noreturn]] void refuse_transaction() {
  throw duckdb::TransactionException("This transaction has ended, or there never was such a one");
}

}  // namespace

Client::Client(duckdb::DuckDB& database, SharedConnection& server, const Accounts& accounts,
               std::shared_ptr<const User> user, Driver driver)
    : connection_(database), accounts_(accounts), user_(std::move(user)), driver_(driver) {
  connection_.state()->serve_with(*server.state(), user_->viewer());
  server.take_turn([&](duckdb::Connection& from) {
    connection_.take_turn([&](duckdb::Connection& to) {
      ConnectionSettings::of(*from.context).apply_to(*to.context);
      accounts_.restrict(*to.context, user_);
    });
  });
}

Client::Transaction Client::transaction() const {
  const std::scoped_lock lock(mutex_);
  return transaction_;
}

void Client::take_turn(const std::function<void(duckdb::Connection&)>& use) {
  connection_.take_turn([&](duckdb::Connection& connection) {
    const auto note = [&](duckdb::TransactionContext* own) {
      const bool holds_source = SourceTransactions::of(*connection.context).has_begun_any();
      const std::scoped_lock lock(mutex_);
      transaction_.is_open = !own->IsAutoCommit();
      transaction_.holds_source = holds_source;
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
  accounts_.restrict(*sibling.context, user_);
  return sibling;
}

void Client::with_connection(const std::string& transaction,
                             const std::function<void(duckdb::Connection&)>& use) {
  take_turn([&](duckdb::Connection& connection) {
    const std::string open = this->transaction().id;
    if (!transaction.empty() && transaction != open) refuse_transaction();
    std::optional<duckdb::Connection> outside;
    if (transaction != open) outside = open_sibling(*connection.context);
    use(outside ? *outside : connection);
    if (outside) ConnectionSettings::of(*outside->context).apply_to(*connection.context);
  });
}

void Client::with_statements(
    const Command& command, Activity::Run& run,
    const std::function<void(duckdb::Connection&, const Statements&)>& use) {
  with_connection(command.transaction, [&](duckdb::Connection& connection) {
    const Statements statements = parse(connection, command.sql, run);
    if (!transaction().id.empty() && std::ranges::any_of(statements, controls_transaction)) {
      throw duckdb::TransactionException(
          "The driver has begun a transaction. End it by the driver's own commit or rollback, or "
          "switch autocommit on");
    }
    // DuckDB puts its own BEGIN and COMMIT around the parts of some statements.
    const bool is_implied =
        connection.IsAutoCommit() && statements.size() > 1 &&
        std::ranges::any_of(statements, controls_transaction) &&
        std::ranges::none_of(Statement::parse_script(command.sql), [](const Statement& own) {
          return own.kind() == Statement::Kind::transaction;
        });
    try {
      use(connection, statements);
    } catch (const std::exception&) {
      if (is_implied && !connection.IsAutoCommit()) connection.Rollback();
      throw;
    }
  });
}

Arguments Client::arguments(const Command& command, const duckdb::SQLStatement& statement,
                            size_t row) const {
  Arguments all = command.parameters->arguments(statement, row);
  for (auto& [name, data] : all)
    data = duckdb::BoundParameterData(driver_.argument(data.GetValue()));
  return all;
}

bool Client::runs_to_describe(const std::string& sql) {
  return duckdb::StringUtil::Lower(sql).find("pivot") != std::string::npos;
}

Shape Client::describe(const Command& command, Activity::Run& run) {
  Shape shape;
  with_statements(command, run, [&](duckdb::Connection& connection, const Statements& statements) {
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
  with_statements(command, *run, [&](duckdb::Connection& connection, const Statements& statements) {
    const Arguments values = arguments(command, *statements.back(), 0);
    // On a connection of its own, a query leaves the session free while its rows are read. But it
    // would see neither the open transaction nor the seed of random().
    if (statements.size() == 1 && statements[0]->type == duckdb::StatementType::SELECT_STATEMENT &&
        connection.IsAutoCommit() && !ConnectionState::of(*connection.context).is_seeded()) {
      auto sibling = open_sibling(*connection.context);
      auto& state = ConnectionState::of(*sibling.context);
      // A driver that is cancelled before it has asked for the rows tells the server nothing.
      state.hold_tasks();
      state.report_to(run->record);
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
  uint64_t changed = 0;
  with_statements(command, run, [&](duckdb::Connection& connection, const Statements& statements) {
    const bool needs_transaction = times > 1 && connection.IsAutoCommit();
    if (needs_transaction) connection.BeginTransaction();
    try {
      for (size_t row = 0; row < times; ++row) {
        changed += changed_rows(*run_all(connection, statements,
                                         arguments(command, *statements.back(), row), run))
                       .value_or(0);
      }
    } catch (const std::exception&) {
      if (times > 1) fail_transaction(connection);
      if (needs_transaction && !connection.IsAutoCommit()) connection.Rollback();
      throw;
    }
    if (needs_transaction) connection.Commit();
  });
  return static_cast<int64_t>(changed);
}

int64_t Client::update(
    const std::string& transaction,
    const std::function<duckdb::unique_ptr<duckdb::SQLStatement>(ClientContext&)>& make,
    Activity::Run& run) {
  uint64_t changed = 0;
  with_connection(transaction, [&](duckdb::Connection& connection) {
    Statements statements;
    {
      const ReadingTransaction reading(*connection.context);
      connection.context->ClearInterrupt();
      statements.push_back(make(*connection.context));
    }
    changed = changed_rows(*run_all(connection, statements, {}, run)).value_or(0);
  });
  return static_cast<int64_t>(changed);
}

Result Client::ask(const std::string& sql, const std::vector<Value>& values, Activity::Run& run) {
  Result result;
  take_turn([&](duckdb::Connection& connection) {
    const Parameters parameters{std::vector<std::string>(values.size()), {values}};
    const Statements statements = parse(connection, sql, run);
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
    run_all(connection, parse(connection, commits ? "COMMIT" : "ROLLBACK", run), {}, run);
  });
}

}  // namespace scoter
