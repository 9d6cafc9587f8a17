#pragma once

#include <duckdb/execution/operator/csv_scanner/csv_file_scanner.hpp>

namespace scoter {

/// With one thread for a file, DuckDB drops all that follows a quote which is never closed. With
/// several it fails, or goes on a few megabytes later. This fails if dropping would give other
/// rows.
class CsvScan final : public duckdb::CSVFileScan {
 public:
  using CSVFileScan::CSVFileScan;

  duckdb::AsyncResult Scan(duckdb::ClientContext& context, duckdb::GlobalTableFunctionState& all,
                           duckdb::LocalTableFunctionState& own, duckdb::DataChunk& chunk) override;

  /// Fewer bytes than these may be dropped. Without a value, any may.
  std::optional<uint64_t> too_many_dropped;
};

[[noreturn]] void fail_for_open_quote(const std::string& path);

}  // namespace scoter
