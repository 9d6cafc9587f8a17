#pragma once

#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>

#include "sources/databases/connections/pool.hpp"
#include "sources/databases/driver/column_types.hpp"
#include "sources/databases/driver/writing.hpp"

namespace scoter {

/// The entry of one schema, which owns those of the tables that have been looked up in it.
std::unique_ptr<duckdb::SchemaCatalogEntry> make_schema(duckdb::Catalog& catalog,
                                                        const std::string& name,
                                                        std::shared_ptr<Pool> pool,
                                                        const ColumnTypes& types);

/// The item with exactly this name, or else the only one that has it in another case, or null.
template <class Item, class Name = std::identity>
const Item* find_named(const std::vector<Item>& items, const std::string& wanted,
                       const Name& name = {}) {
  if (const auto exact = std::ranges::find(items, wanted, name); exact != items.end())
    return &*exact;
  const auto is_alike = [&](const std::string& own) {
    return duckdb::StringUtil::CIEquals(own, wanted);
  };
  if (std::ranges::count_if(items, is_alike, name) > 1) {
    throw duckdb::CatalogException(
        "The name \"%s\" fits several in the source. Write it in its exact case", wanted);
  }
  const auto found = std::ranges::find_if(items, is_alike, name);
  return found == items.end() ? nullptr : &*found;
}

/// The alias of the NULL that stands for a default which only the source knows.
constexpr const char* kSourceDefault = "scoter_default";

/// Whether DuckDB took a type from this column's entry, and not from a statement that spells an
/// equal one. Copies of a type share its details, and each column's type has some of its own.
inline bool is_declared_type(const LogicalType& type, const SourceColumn& column) {
  return type.AuxInfo() == column.type.AuxInfo();
}

/// Throws if the catalog is that of a source which takes no changes.
const WritingDialect& writing_dialect(const duckdb::Catalog& catalog);
/// For the changes that no source takes.
[[noreturn]] void refuse_to_write(const duckdb::Catalog& catalog);

}  // namespace scoter
