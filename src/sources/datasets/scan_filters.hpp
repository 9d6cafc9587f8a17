// DuckDB's filters of a scan, as values for a dataset and as expressions for what it leaves.
#pragma once

#include "scoter/dataset.hpp"

namespace scoter {

class ScanFilters {
 public:
  /// `place` is that of the dataset's `column` among those that are read.
  void add(const duckdb::TableFilter& filter, size_t column, size_t place, const LogicalType& type);

  const std::vector<ColumnTest>& tests() const { return tests_; }
  /// Whether a row that passes those passes all.
  bool are_all_tests() const;
  /// What is left to do for this reader's rows, or null.
  OwnedExpression left_by(const DatasetReader& reader) const;

 private:
  struct Needed {
    Expr condition;
    std::optional<size_t> test;
  };

  std::vector<ColumnTest> tests_;
  std::vector<Needed> needed_;
};

}  // namespace scoter
