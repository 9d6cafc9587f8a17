// An INTERNAL error in one client's query would make DuckDB refuse all later queries of everyone.
// The setting that prevents this also keeps failed transactions alive, so the server ends those.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Whether an error may take the whole database out of service.
void allow_invalidation(duckdb::DatabaseInstance& database, bool is_allowed);

/// Makes statements that no rollback would undo fail inside a transaction.
void refuse_files_in_transactions(duckdb::DatabaseInstance& database);

/// Throws if the connection's transaction has failed, unless the statement is a ROLLBACK. A COMMIT
/// rolls it back too.
void require_sound_transaction(duckdb::Connection& connection,
                               const duckdb::SQLStatement& statement);

/// From now on the open transaction can only be rolled back.
void fail_transaction(duckdb::Connection& connection);

}  // namespace scoter
