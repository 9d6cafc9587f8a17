#include "session/frames/lookups.hpp"

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>

namespace scoter {

std::shared_ptr<const Lookups> Lookups::of(duckdb::Binder& binder) {
  using Kind = duckdb::CatalogType;
  auto found = std::make_shared<Lookups>();
  binder.SetCatalogLookupCallback([found](duckdb::CatalogEntry& entry) {
    if (entry.type == Kind::TABLE_ENTRY) found->tables.insert(&entry);
    if (entry.type == Kind::TABLE_FUNCTION_ENTRY) found->table_functions.insert(entry.name);
    const bool defines = entry.type == Kind::VIEW_ENTRY || entry.type == Kind::MACRO_ENTRY ||
                         entry.type == Kind::TABLE_MACRO_ENTRY || entry.type == Kind::TYPE_ENTRY;
    const bool is_python = entry.type == Kind::SCALAR_FUNCTION_ENTRY && entry.temporary;
    if ((!defines && !is_python) || entry.internal) return;
    const auto [known, is_new] = found->definitions.try_emplace(std::format(
        "{} {}.{}.{}", duckdb::StringUtil::Lower(duckdb::CatalogTypeToString(entry.type)),
        entry.ParentCatalog().GetName(), entry.ParentSchema().name, entry.name));
    if (is_new) known->second = {is_python ? std::to_string(entry.oid) : entry.ToSQL(), entry.oid};
  });
  return found;
}

}  // namespace scoter
