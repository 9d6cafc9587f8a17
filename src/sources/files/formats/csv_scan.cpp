#include "sources/files/formats/csv_scan.hpp"

#include <duckdb/execution/operator/csv_scanner/string_value_scanner.hpp>

namespace scoter {
namespace {

// How DuckDB's state for a thread begins. No header has it.
struct CsvThread : duckdb::LocalTableFunctionState {
  duckdb::unique_ptr<duckdb::StringValueScanner> scanner;
};

}  // namespace

duckdb::AsyncResult CsvScan::Scan(duckdb::ClientContext& context,
                                  duckdb::GlobalTableFunctionState& all,
                                  duckdb::LocalTableFunctionState& own, duckdb::DataChunk& chunk) {
  auto outcome = CSVFileScan::Scan(context, all, own, chunk);
  auto& scanner = *reinterpret_cast<CsvThread&>(own).scanner;
  if (!too_many_dropped || chunk.size() > 0 || !scanner.FinishedIterator()) return outcome;
  const auto& end = scanner.ParseChunk();  // which has nothing left to parse
  const bool is_open = end.IsStateCurrent(duckdb::CSVState::QUOTED) ||
                       end.IsStateCurrent(duckdb::CSVState::QUOTED_NEW_LINE);
  const uint64_t opened = end.last_position.GetGlobalPosition(end.requested_size);
  if (is_open && (*too_many_dropped == 0 || opened + *too_many_dropped <= file_size))
    fail_for_open_quote(GetFileName());
  return outcome;
}

void fail_for_open_quote(const std::string& path) {
  throw duckdb::InvalidInputException(
      "A quote in \"%s\" is never closed, so the rows after it would be lost. Mend the file, or "
      "read it with quote = ''",
      path);
}

}  // namespace scoter
