#include "server/appended_values.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/common/exception/conversion_exception.hpp>
#include <duckdb/common/type_visitor.hpp>

#include "base/text.hpp"

namespace scoter {
namespace {

// Text has several spellings of one value, so a way back would tell nothing.
bool may_cut(const LogicalType& given, const LogicalType& target) {
  using enum LogicalTypeId;
  using duckdb::TypeVisitor;
  if (given == target || given.IsNested() != target.IsNested() ||
      (given.IsIntegral() && target.IsIntegral()))
    return false;
  if (TypeVisitor::Contains(given, STRUCT)) return true;
  return !TypeVisitor::Contains(given, VARCHAR) &&
         TypeVisitor::Contains(target, [](const LogicalType& part) {
           return part.IsIntegral() || part == BOOLEAN || part == DATE;
         });
}

// Where a cast fails, the INSERT has the better error.
void require_way_back(ClientContext& context, Vector& values, idx_t count,
                      const duckdb::ColumnDefinition& column) {
  using duckdb::VectorOperations;
  constexpr size_t kMostShownBytes = 80;
  Vector stored(column.Type());
  Vector back(values.GetType());
  std::string error;
  if (!VectorOperations::TryCast(context, values, stored, count, &error)) return;
  VectorOperations::TryCast(context, stored, back, count, &error);
  duckdb::SelectionVector changed(count);
  if (VectorOperations::DistinctFrom(values, back, nullptr, count, &changed, nullptr) == 0) return;
  throw duckdb::ConversionException(
      "The column \"%s\" is %s, which would keep only a part of %s", column.Name(),
      column.Type().ToString(),
      cut_to(values.GetValue(changed.get_index(0)).ToString(), kMostShownBytes));
}

}  // namespace

void require_whole_values(ClientContext& context, const duckdb::ColumnDataCollection& rows,
                          const duckdb::vector<std::string>& names,
                          const duckdb::CatalogEntry& table) {
  if (table.type != duckdb::CatalogType::TABLE_ENTRY) return;
  const auto& columns = table.Cast<duckdb::TableCatalogEntry>().GetColumns();
  for (size_t i = 0; i < names.size(); ++i) {
    if (!columns.ColumnExists(names[i])) continue;
    const auto& column = columns.GetColumn(names[i]);
    if (!may_cut(rows.Types()[i], column.Type())) continue;
    for (DataChunk& chunk : rows.Chunks({i}))
      require_way_back(context, chunk.data[0], chunk.size(), column);
  }
}

}  // namespace scoter
