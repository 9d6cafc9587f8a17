#include "session/frames/foreign_scan.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/parser/tableref/basetableref.hpp>

#include "session/relation.hpp"

namespace scoter {

ForeignScan::ForeignScan(const duckdb::LogicalGet& get)
    : catalog_(get.GetTable()->catalog.GetName()),
      schema_(get.GetTable()->schema.name),
      table_(get.GetTable()->name),
      catalog_id_(get.GetTable()->catalog.GetOid()),
      table_index_(get.table_index),
      names_(get.names),
      types_(get.returned_types),
      columns_(get.GetColumnIds()) {}

// Such catalogs make their entries anew at any time, so an entry's id tells nothing.
OwnedOperator ForeignScan::bind(duckdb::Binder& binder) const {
  auto catalog = duckdb::Catalog::GetCatalogEntry(binder.context, catalog_);
  if (!catalog || catalog->GetOid() != catalog_id_)
    fail_for_lost_table(catalog_, schema_, table_, "detached");
  const auto entry = catalog->GetEntry(
      binder.context, schema_, duckdb::EntryLookupInfo(duckdb::CatalogType::TABLE_ENTRY, table_),
      duckdb::OnEntryNotFound::RETURN_NULL);
  if (!entry || entry->type != duckdb::CatalogType::TABLE_ENTRY)
    fail_for_lost_table(catalog_, schema_, table_, "dropped");

  duckdb::BaseTableRef table;
  table.catalog_name = catalog_;
  table.schema_name = schema_;
  table.table_name = table_;
  auto scan = duckdb::Binder::CreateBinder(binder.context, &binder, duckdb::BinderType::VIEW_BINDER)
                  ->Bind(static_cast<duckdb::TableRef&>(table))
                  .plan;
  auto& get = scan->Cast<duckdb::LogicalGet>();
  if (get.names != names_ || get.returned_types != types_)
    fail_for_lost_table(catalog_, schema_, table_, "replaced or altered");
  get.table_index = table_index_;
  get.GetMutableColumnIds() = columns_;
  return scan;
}

}  // namespace scoter
