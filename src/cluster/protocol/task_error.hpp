// Carries an error from a worker to the user, with DuckDB's own type and message.
#pragma once

#include "cluster/protocol/reports.hpp"

namespace scoter {

/// An error that says something about the machine, not about the query, also names the worker.
std::string pack_error(const duckdb::ErrorData& error, const std::string& worker);

/// As it is, for a process's own use.
std::string packed(const std::exception& error);

Fault fault_of(const duckdb::ErrorData& error);

bool is_spill_space_full(const duckdb::ErrorData& error);

[[noreturn]] void throw_packed(const std::string& error);

}  // namespace scoter
