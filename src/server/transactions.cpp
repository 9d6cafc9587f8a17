#include "server/transactions.hpp"

#include <duckdb/main/valid_checker.hpp>
#include <duckdb/parser/statement/transaction_statement.hpp>
#include <duckdb/planner/planner_extension.hpp>

namespace scoter {
namespace {

bool writes_files(const LogicalOperator& op) {
  return op.type == LogicalOperatorType::LOGICAL_COPY_TO_FILE ||
         op.type == LogicalOperatorType::LOGICAL_EXPORT ||
         std::ranges::any_of(op.children, [](const auto& child) { return writes_files(*child); });
}

}  // namespace

void allow_invalidation(duckdb::DatabaseInstance& database, bool is_allowed) {
  database.config.SetOptionByName("disable_database_invalidation", Value::BOOLEAN(!is_allowed));
}

void refuse_files_in_transactions(duckdb::DatabaseInstance& database) {
  duckdb::PlannerExtension extension;
  extension.post_bind_function = [](duckdb::PlannerExtensionInput& input,
                                    duckdb::BoundStatement& bound) {
    if (input.context.transaction.IsAutoCommit() || !bound.plan || !writes_files(*bound.plan))
      return;
    throw duckdb::BinderException(
        "A rollback can't undo a write to files, so it can't be part of a transaction. Switch "
        "autocommit on");
  };
  duckdb::PlannerExtension::Register(database.config, std::move(extension));
}

void require_sound_transaction(duckdb::Connection& connection,
                               const duckdb::SQLStatement& statement) {
  auto& transaction = connection.context->transaction;
  if (!transaction.HasActiveTransaction() ||
      duckdb::ValidChecker::InvalidatedMessage(transaction.ActiveTransaction()).empty())
    return;
  const auto type = statement.type == duckdb::StatementType::TRANSACTION_STATEMENT
                        ? statement.Cast<duckdb::TransactionStatement>().info->type
                        : duckdb::TransactionType::INVALID;
  if (type == duckdb::TransactionType::ROLLBACK) return;
  if (type != duckdb::TransactionType::COMMIT)
    throw duckdb::TransactionException("Current transaction is aborted (please ROLLBACK)");
  connection.Rollback();
  throw duckdb::TransactionException("The transaction was rolled back, because a statement failed");
}

void fail_transaction(duckdb::Connection& connection) {
  if (auto& transaction = connection.context->transaction; transaction.HasActiveTransaction())
    duckdb::ValidChecker::Invalidate(transaction.ActiveTransaction(), "a statement failed");
}

}  // namespace scoter
