// What sources, lifting and lowering say to each other about DuckDB's own plan.
#pragma once

#include "base/local_file.hpp"
#include "scoter/rules.hpp"
#include "scoter/table.hpp"

namespace scoter {

/// What became of one of DuckDB's scans: a table that workers can read, or the reason why not.
struct ScanVerdict {
  /// Makes the table. Without the filters of some columns, it gives every column that it reads.
  std::function<std::shared_ptr<const Table>(const std::set<idx_t>& unfiltered)> table;
  uint64_t bytes = 0;
  std::string head_reason;  // with a table: why only the head reads it
  bool has_urls = false;
  bool is_one_piece = false;  // as a single compressed file is
  /// People keep such a file on their own machine, so the head reads it unless all workers can.
  std::optional<LocalFile> if_workers_see;
  bool is_database = false;  // which only a scan in parts is worth attaching for
  /// Those of a persisted frame, whose table has all columns, whichever the query reads.
  std::optional<size_t> partitions;
  bool is_always_split = false;

  /// The rows that `table` has left out, if there are any.
  struct Rest {
    std::shared_ptr<const Table> table;
    std::string head_reason;
    bool comes_first = false;
  };
  std::function<Rest(const std::set<idx_t>& unfiltered)> rest;
  /// Lives as long as DuckDB's physical plan. Tables that have one serve no other run.
  std::shared_ptr<void> held;

  bool is_worth_splitting(const Snapshot& snapshot) const {
    return is_always_split || snapshot.is_worth_splitting(bytes);
  }
};

using ScanVerdicts = std::map<const LogicalOperator*, ScanVerdict>;

/// The name of the operator that stands above a COPY whose files it commits. Any number of tasks
/// may run such a COPY.
constexpr const char* kCommitName = "SCOTER_COMMIT";

/// That of one step of a change to a lake's table. Its first input may be such a COPY.
constexpr const char* kLakeStepName = "SCOTER_LAKE";

/// Stands for a Custom node in DuckDB's plan.
class CustomOperator : public duckdb::LogicalExtensionOperator {
 public:
  virtual const Custom& custom() const = 0;
};

/// DuckDB's operators, each before its children. A Head node's number is its place among these.
std::vector<const LogicalOperator*> operators_of(const LogicalOperator& root);

}  // namespace scoter
