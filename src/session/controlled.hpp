#pragma once

#include "scoter/control.hpp"
#include "scoter/duckdb.hpp"

namespace scoter {

/// The values of a statement's parameters.
using Arguments = duckdb::case_insensitive_map_t<duckdb::BoundParameterData>;

/// Puts a connection under a control while it lives.
class Controlled {
 public:
  Controlled(Control control, duckdb::Connection& connection);
  Controlled(const Controlled&) = delete;
  Controlled& operator=(const Controlled&) = delete;
  ~Controlled();

  /// Runs a statement to its end, or until a stream has its first rows. Throws its error.
  duckdb::unique_ptr<duckdb::QueryResult> run(duckdb::unique_ptr<duckdb::SQLStatement> statement,
                                              duckdb::QueryParameters how = {}) const;

  /// The two halves of `run`.
  duckdb::unique_ptr<duckdb::PendingQueryResult> plan(
      duckdb::unique_ptr<duckdb::SQLStatement> statement, Arguments arguments,
      duckdb::QueryParameters how) const;
  duckdb::unique_ptr<duckdb::QueryResult> finish(duckdb::PendingQueryResult& pending) const;

 private:
  Control control_;
  duckdb::Connection& connection_;
};

/// The rows that a statement has changed, if it is one that counts them.
std::optional<uint64_t> changed_rows(duckdb::MaterializedQueryResult& result);

inline auto materialized(duckdb::unique_ptr<duckdb::QueryResult> result) {
  return duckdb::unique_ptr_cast<duckdb::QueryResult, duckdb::MaterializedQueryResult>(
      std::move(result));
}

}  // namespace scoter
