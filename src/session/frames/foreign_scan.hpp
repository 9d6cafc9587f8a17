// Where a bound scan doesn't tell all that it reads, as with `AT (VERSION => …)`, a frame keeps its
// statement instead of a plan.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// A scan of another extension's table, which only that extension's catalog can bind.
class ForeignScan {
 public:
  explicit ForeignScan(const duckdb::LogicalGet& get);

  /// The same scan of the table as it is now. Throws if that has other columns.
  OwnedOperator bind(duckdb::Binder& binder) const;

 private:
  std::string catalog_;
  std::string schema_;
  std::string table_;
  idx_t catalog_id_;
  idx_t table_index_;
  duckdb::vector<std::string> names_;
  Types types_;
  duckdb::vector<duckdb::ColumnIndex> columns_;
};

}  // namespace scoter
