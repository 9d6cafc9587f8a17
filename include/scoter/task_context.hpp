// What code of your own gets from the task, or the head's query, in which it runs.
#pragma once

#include <chrono>

#include "scoter/duckdb.hpp"

namespace scoter {

/// The fields of a secret, by their names in lower case.
using Credentials = std::map<std::string, std::string>;

/// Where a statement reads or writes, as its user has named it.
struct Location {
  std::string name;
  std::map<std::string, Value> options;  // by their names in lower case
  Credentials secret;                    // whose scope fits `name` best; may be empty
};

/// Any thread may use it, and copies of it, until the processor, reader or writer is destroyed.
class TaskContext {
 public:
  explicit TaskContext(ClientContext& client) : client_(&client) {}

  /// Whether the query has been cancelled or has failed, or another attempt has finished first.
  bool is_cancelled() const { return client_->interrupted; }
  /// Sleeps. Throws DuckDB's InterruptException as soon as `is_cancelled`.
  void wait(std::chrono::milliseconds time) const;

  /// Counts memory that you allocate yourself against the limit, for as long as the result lives.
  /// Throws DuckDB's OutOfMemoryException if spilling can't make room.
  std::shared_ptr<void> reserve(uint64_t bytes) const;
  /// A place for rows that counts against the limit, and spills.
  std::unique_ptr<duckdb::ColumnDataCollection> row_store(const Types& types) const;

  /// The secret of this type whose scope fits best. A task sees those that the head has lent it.
  Credentials secret(const std::string& type, const std::string& location) const;

  /// DuckDB's connection, for its settings, files and casts. It is busy, and takes no statement.
  ClientContext& client() const { return *client_; }

 private:
  ClientContext* client_;
};

}  // namespace scoter
