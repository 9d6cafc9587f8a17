#pragma once

#include <arrow/flight/types.h>

#include "session/controlled.hpp"

namespace scoter {

/// The values that a client binds: a row for each execution.
struct Parameters {
  std::vector<std::string> names;
  std::vector<std::vector<Value>> rows;

  /// Reads a call's upload. Throws if it is damaged or too large.
  static Parameters read(arrow::flight::MetadataRecordBatchReader& upload,
                         duckdb::DuckDB& database);

  /// One row's values, by name if the statement's parameters have the columns' names, and otherwise
  /// in order.
  Arguments arguments(const duckdb::SQLStatement& statement, size_t row) const;
};

std::vector<std::vector<Value>> rows_of(duckdb::MaterializedQueryResult& result);

/// The identifiers of a statement's parameters, in order.
std::vector<std::string> parameters_of(const duckdb::SQLStatement& statement);

/// A client's batch, fit to be read. Throws if it is damaged.
std::shared_ptr<arrow::RecordBatch> checked_batch(
    const std::shared_ptr<arrow::RecordBatch>& received);

}  // namespace scoter
