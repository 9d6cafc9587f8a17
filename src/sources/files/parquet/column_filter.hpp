// All that a scan asks of one column. It tests each entry once where there are fewer than rows.
#pragma once

#include <duckdb/planner/table_filter_state.hpp>

#include "plan/key_set.hpp"
#include "sources/files/parquet/flat_column.hpp"

namespace scoter {

class ColumnFilter {
 public:
  ColumnFilter(ClientContext& context, const duckdb::TableFilter& filter, LogicalType type);

  /// Whether it only rules out row groups.
  bool is_idle() const { return !range_ && parts_.empty(); }
  /// Whether a join would drop the same rows.
  bool is_optional() const { return is_optional_; }
  /// Of testing one value, where looking one up costs 1.
  double cost() const;

  /// Writes the rows that pass to `kept`, which may be where they are, and gives those.
  Places apply(const FlatColumn& column, Places rows, uint32_t* kept);

 private:
  struct Part {
    const duckdb::TableFilter* filter;
    duckdb::unique_ptr<duckdb::TableFilterState> state;
  };

  void add(ClientContext& context, const duckdb::TableFilter& filter, bool is_optional);
  void test(Vector& values, std::span<uint8_t> passes);

  LogicalType type_;
  std::optional<IntegerRange> range_;  // set if there are key sets
  std::vector<const KeySet*> key_sets_;
  std::vector<Part> parts_;  // the rest, which DuckDB tests
  bool is_optional_ = true;
  bool is_volatile_ = false;
};

}  // namespace scoter
