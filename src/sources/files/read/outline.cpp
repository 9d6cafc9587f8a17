#include "sources/files/read/outline.hpp"

namespace scoter {

Outline Outline::of(const duckdb::LogicalGet& get, const ScanShape& shape,
                    const std::set<idx_t>& unfiltered) {
  Outline outline;
  const auto& projection = shape.projection;
  for (size_t i = 0; i < (projection.empty() ? shape.columns.size() : projection.size()); ++i) {
    const auto& column = shape.stored(i);
    outline.types.push_back(get.GetColumnType(column));
    outline.column_names.push_back(get.GetColumnName(column));
  }
  for (const auto& [column, filter] : get.table_filters.filters) {
    if (unfiltered.contains(column)) continue;
    const auto text = filter->ToString(get.GetColumnName(duckdb::ColumnIndex(column)));
    if (text.find("Dynamic Filter") != std::string::npos && text.starts_with("optional")) continue;
    outline.filters += (outline.filters.empty() ? "" : " AND ") + text;
  }
  return outline;
}

}  // namespace scoter
