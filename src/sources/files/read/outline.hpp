#pragma once

#include "sources/files/read/binding.hpp"

namespace scoter {

/// What DuckDB knows of a scan's values without reading any.
struct ScanStatistics {
  std::optional<double> rows;
  std::vector<std::optional<double>> values;  // of each column, for Table::likely_values

  static ScanStatistics of(ClientContext& context, const duckdb::LogicalGet& get,
                           const ScanShape& shape);
};

/// What the planner shows of a scan. A worker needs only the types.
struct Outline {
  Types types;
  std::vector<std::string> column_names;
  std::string filters;

  static Outline of(const duckdb::LogicalGet& get, const ScanShape& shape,
                    const std::set<idx_t>& unfiltered);
  std::string describe(const std::string& name) const {
    return filters.empty() ? name : name + " where " + filters;
  }
};

}  // namespace scoter
