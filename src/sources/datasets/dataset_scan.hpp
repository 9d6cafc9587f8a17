// The table function that reads a dataset: all of it on the head, or some splits in a task.
#pragma once

#include "scoter/dataset.hpp"
#include "scoter/table.hpp"

namespace scoter {

struct BoundDataset final : duckdb::TableFunctionData {
  duckdb::unique_ptr<FunctionData> Copy() const override { return make_uniq<BoundDataset>(*this); }
  bool SupportStatementCache() const override { return false; }

  std::string name;
  std::shared_ptr<const TableType> type;
  Location location;  // without its secret
  std::vector<DatasetColumn> columns;
  std::optional<uint64_t> limit;
  std::shared_ptr<const Dataset> dataset;  // null once the splits are chosen
  std::vector<std::string> splits;
  std::shared_ptr<Meter> meter;  // may be null
};

duckdb::TableFunction dataset_function(const std::string& name,
                                       std::shared_ptr<const TableType> type);

bool reads_a_dataset(const duckdb::TableFunction& function);
/// Null unless the operator scans a dataset.
BoundDataset* dataset_of(const LogicalOperator& op);

/// What the scan wants, without the filters of some columns.
ScanRequest request_of(const duckdb::LogicalGet& get, const std::set<idx_t>& unfiltered);

/// Tells each scan of the LIMIT above it. DuckDB's optimizers would lose that, so it follows them.
void pass_limits_to_datasets(LogicalOperator& root);

}  // namespace scoter
