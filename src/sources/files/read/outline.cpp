#include "sources/files/read/outline.hpp"

#include <duckdb/planner/filter/conjunction_filter.hpp>

#include "plan/plain_keys.hpp"

namespace scoter {
namespace {

IntegerRange passing_range(const duckdb::TableFilter& filter, const LogicalType& type) {
  IntegerRange range = as_range(filter, type).value_or(IntegerRange());
  if (filter.filter_type != duckdb::TableFilterType::CONJUNCTION_AND) return range;
  for (const auto& part : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters)
    range = range.within(passing_range(*part, type));
  return range;
}

double integers_in(ClientContext& context, const duckdb::LogicalGet& get, idx_t column) {
  using duckdb::NumericStats;
  const LogicalType& type = get.returned_types[column];
  const auto filter = get.table_filters.filters.find(column);
  const IntegerRange range = filter == get.table_filters.filters.end()
                                 ? IntegerRange()
                                 : passing_range(*filter->second, type);
  const auto known = get.function.statistics
                         ? get.function.statistics(context, get.bind_data.get(), column)
                         : nullptr;
  if (!known || known->GetType() != type || !NumericStats::HasMinMax(*known)) return range.size();
  return range
      .within({integer_of(NumericStats::Min(*known)), integer_of(NumericStats::Max(*known))})
      .size();
}

}  // namespace

ScanStatistics ScanStatistics::of(ClientContext& context, const duckdb::LogicalGet& get,
                                  const ScanShape& shape) {
  const auto counted =
      get.function.cardinality ? get.function.cardinality(context, get.bind_data.get()) : nullptr;
  if (!counted || !counted->has_estimated_cardinality) return {};
  const auto rows = static_cast<double>(counted->estimated_cardinality);
  ScanStatistics statistics{rows};
  for (size_t i = 0;
       i < (shape.projection.empty() ? shape.columns.size() : shape.projection.size()); ++i) {
    const auto& column = shape.stored(i);
    const bool is_integer = column.GetPrimaryIndex() < get.returned_types.size() &&
                            is_integer_key(get.returned_types[column.GetPrimaryIndex()]);
    statistics.values.emplace_back(
        is_integer ? std::min(rows, integers_in(context, get, column.GetPrimaryIndex())) : rows);
  }
  return statistics;
}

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
