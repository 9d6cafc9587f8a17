#include "sources/lakes/write/delta_columns.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>

#include "sources/lakes/write/changed_rows.hpp"
#include "sources/lakes/write/steps.hpp"

namespace scoter {

void order_columns_for_delta(duckdb::Binder& binder, LogicalOperator& statement) {
  if (statement.type != LogicalOperatorType::LOGICAL_INSERT) {
    for (const auto& child : statement.children) order_columns_for_delta(binder, *child);
    return;
  }
  auto& insert = statement.Cast<duckdb::LogicalInsert>();
  if (insert.table.catalog.GetCatalogType() != "delta" || insert.column_index_map.empty()) return;
  OwnedOperator& rows = insert.children[0];
  rows->ResolveOperatorTypes();
  Expressions given = columns_of(*rows);
  Expressions ordered;
  for (const auto& column : insert.table.GetColumns().Physical()) {
    const idx_t place = insert.column_index_map[column.Physical()];
    ordered.push_back(place == duckdb::DConstants::INVALID_INDEX
                          ? insert.bound_defaults[column.StorageOid()]->Copy()
                          : std::move(given[place]));
  }
  rows = projected(binder, std::move(rows), std::move(ordered));
  insert.column_index_map = {};
}

}  // namespace scoter
