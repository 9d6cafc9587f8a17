#pragma once

#include <arrow/flight/sql/server.h>

#include <duckdb/parser/qualified_name.hpp>

#include "server/client.hpp"

namespace scoter {

/// Flight SQL's bulk ingestion. All rows arrive first, and may spill. So a slow client holds no
/// thread of DuckDB's and no lock, and one that breaks off changes nothing.
class Ingestion {
 public:
  /// Throws if the command is wrong.
  Ingestion(const arrow::flight::sql::StatementIngest& command, duckdb::DuckDB& database);

  /// In place of SQL, for the list of queries.
  std::string describe() const;
  /// Gives up on a client that pauses for longer than `patience`.
  void receive(arrow::flight::MetadataRecordBatchReader& upload, Activity::Run& run,
               std::chrono::seconds patience);
  /// Gives the count of rows.
  int64_t store(Client& client, Activity::Run& run);

 private:
  void keep(const arrow::RecordBatchVector& batches, const std::shared_ptr<arrow::Schema>& schema,
            const Control& control);

  const arrow::flight::sql::StatementIngest& command_;
  duckdb::QualifiedName table_;
  duckdb::DuckDB& database_;
  duckdb::vector<std::string> names_;
  std::vector<std::string> untyped_;  // the columns that have nothing but NULL
  std::mutex mutex_;
  duckdb::shared_ptr<duckdb::ColumnDataCollection> rows_;
};

}  // namespace scoter
