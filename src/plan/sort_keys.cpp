#include "plan/sort_keys.hpp"

#include <duckdb/function/create_sort_key.hpp>

namespace scoter {

Vector sort_keys_of(DataChunk& rows, std::span<const SortKey> keys) {
  DataChunk columns;
  duckdb::vector<duckdb::OrderModifiers> modifiers;
  for (const SortKey& key : keys) {
    columns.data.emplace_back(rows.data[key.column]);
    modifiers.emplace_back(key.direction, key.nulls);
  }
  columns.SetCardinality(rows);
  Vector result(LogicalTypeId::BLOB);
  duckdb::CreateSortKeyHelpers::CreateSortKey(columns, modifiers, result);
  result.Flatten(rows.size());
  return result;
}

}  // namespace scoter
