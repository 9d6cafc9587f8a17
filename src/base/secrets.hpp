// Types of secret that are lists of text fields.
#pragma once

#include <duckdb/main/secret/secret_manager.hpp>

#include "scoter/task_context.hpp"

namespace scoter {

constexpr const char* kShareSecrets = "scoter_share_secrets";

/// Makes `CREATE SECRET (TYPE type, …)` work. `duckdb_secrets()` shows only the fields that name a
/// server, a database, a user or a file for TLS.
void add_secret_type(duckdb::DatabaseInstance& database, const std::string& type,
                     const std::vector<std::string>& fields);

Credentials fields_of(const duckdb::BaseSecret& secret);

}  // namespace scoter
