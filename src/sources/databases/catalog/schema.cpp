#include "sources/databases/catalog/schema.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/storage/table_storage_info.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/connections/transactions.hpp"

namespace scoter {
namespace {

using duckdb::CatalogTransaction;
using Entry = duckdb::optional_ptr<duckdb::CatalogEntry>;
using Visit = std::function<void(duckdb::CatalogEntry&)>;

duckdb::unique_ptr<duckdb::CreateTableInfo> definition_of(const SourceTable& table) {
  auto info = make_uniq<duckdb::CreateTableInfo>();
  info->table = table.name;
  duckdb::vector<std::string> names;
  for (const auto& column : table.columns) names.push_back(column.name);
  duckdb::QueryResult::DeduplicateColumns(names);  // of those that differ only in case
  for (size_t i = 0; i < names.size(); ++i) {
    info->columns.AddColumn({names[i], table.columns[i].type});
    if (table.columns[i].nullable) continue;
    info->constraints.push_back(make_uniq<duckdb::NotNullConstraint>(duckdb::LogicalIndex(i)));
  }
  return info;
}

class TableEntry final : public duckdb::TableCatalogEntry {
 public:
  TableEntry(duckdb::SchemaCatalogEntry& parent, std::shared_ptr<Pool> pool,
             const SourceTable& table)
      : TableCatalogEntry(parent.catalog, parent, *definition_of(table)),
        pool_(std::move(pool)),
        table_(std::make_shared<SourceTable>(table)) {
    // A frame knows its tables by this, so it must last as long as the definition does.
    oid = duckdb::Hash(std::format("{} {}", catalog.GetOid(), ColumnsToSQL(columns, {})).c_str()) >>
          1U;
  }

  using TableCatalogEntry::GetScanFunction;
  duckdb::TableFunction GetScanFunction(ClientContext&,
                                        duckdb::unique_ptr<duckdb::FunctionData>& bound) override {
    bound = make_uniq<BoundTable>(Attachment{catalog.GetName(), pool_}, table_, *this);
    return source_scan();
  }
  duckdb::virtual_column_map_t GetVirtualColumns() const override {
    auto all = TableCatalogEntry::GetVirtualColumns();
    all.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", LogicalTypeId::BOOLEAN));
    return all;
  }
  duckdb::unique_ptr<duckdb::BaseStatistics> GetStatistics(ClientContext&,
                                                           duckdb::column_t) override {
    return nullptr;
  }
  duckdb::TableStorageInfo GetStorageInfo(ClientContext&) override {
    duckdb::TableStorageInfo info;
    info.cardinality = static_cast<idx_t>(table_->rows);
    return info;
  }

 private:
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<const SourceTable> table_;
};

class SchemaEntry final : public duckdb::SchemaCatalogEntry {
 public:
  SchemaEntry(duckdb::Catalog& parent, duckdb::CreateSchemaInfo& info, std::shared_ptr<Pool> pool,
              const ColumnTypes& types)
      : SchemaCatalogEntry(parent, info), pool_(std::move(pool)), types_(types) {}

  Entry LookupEntry(CatalogTransaction transaction,
                    const duckdb::EntryLookupInfo& lookup) override {
    const auto type = lookup.GetCatalogType();
    if (type != duckdb::CatalogType::TABLE_ENTRY && type != duckdb::CatalogType::VIEW_ENTRY)
      return nullptr;
    ClientContext& context = transaction.GetContext();
    const std::string& wanted = lookup.GetEntryName();
    const std::scoped_lock lock(mutex_);
    // A statement that names a table many times asks the source once.
    const auto statement = duckdb::MetaTransaction::Get(context).GetActiveQuery();
    if (std::exchange(statement_, statement) != statement || statement == duckdb::MAXIMUM_QUERY_ID)
      found_.clear();
    if (const auto known = found_.find(wanted); known != found_.end()) return known->second;
    const auto tables = describe(context, wanted);
    const auto* table = find_named(tables, wanted, &SourceTable::name);
    return found_[wanted] = table ? &add(*table) : nullptr;
  }

  void Scan(ClientContext& context, duckdb::CatalogType type, const Visit& visit) override {
    if (type != duckdb::CatalogType::TABLE_ENTRY) return;
    const std::scoped_lock lock(mutex_);
    for (const auto& table : describe(context, std::nullopt)) visit(add(table));
  }
  void Scan(duckdb::CatalogType, const Visit&) override {}  // only a checkpoint has no connection
  duckdb::SimilarCatalogEntry GetSimilarEntry(CatalogTransaction,
                                              const duckdb::EntryLookupInfo&) override {
    return {};
  }

  Entry CreateFunction(CatalogTransaction, duckdb::CreateFunctionInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreateTable(CatalogTransaction, duckdb::BoundCreateTableInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreateView(CatalogTransaction, duckdb::CreateViewInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreateSequence(CatalogTransaction, duckdb::CreateSequenceInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreateTableFunction(CatalogTransaction, duckdb::CreateTableFunctionInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreateCopyFunction(CatalogTransaction, duckdb::CreateCopyFunctionInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreatePragmaFunction(CatalogTransaction, duckdb::CreatePragmaFunctionInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreateCollation(CatalogTransaction, duckdb::CreateCollationInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreateType(CatalogTransaction, duckdb::CreateTypeInfo&) override {
    refuse_to_write(catalog);
  }
  Entry CreateIndex(CatalogTransaction, duckdb::CreateIndexInfo&,
                    duckdb::TableCatalogEntry&) override {
    refuse_to_write(catalog);
  }
  void DropEntry(ClientContext&, duckdb::DropInfo&) override { refuse_to_write(catalog); }
  void Alter(CatalogTransaction, duckdb::AlterInfo&) override { refuse_to_write(catalog); }

 private:
  std::vector<SourceTable> describe(ClientContext& context,
                                    const std::optional<std::string>& table) {
    std::vector<SourceTable> tables;
    SourceTransactions::look_up(context, {catalog.GetName(), pool_}, [&](SourceConnection& source) {
      tables = source.tables(name, table);
    });
    std::erase_if(tables, [](const SourceTable& own) { return own.columns.empty(); });
    for (SourceTable& own : tables) types_.apply(own, pool_->source().dialect());
    return tables;
  }

  duckdb::CatalogEntry& add(const SourceTable& table) {
    return *entries_.emplace_back(std::make_unique<TableEntry>(*this, pool_, table));
  }

  std::shared_ptr<Pool> pool_;
  const ColumnTypes& types_;  // the catalog's
  std::recursive_mutex mutex_;
  std::vector<std::unique_ptr<TableEntry>> entries_;
  duckdb::transaction_t statement_ = 0;
  std::map<std::string, duckdb::CatalogEntry*> found_;
};

}  // namespace

std::unique_ptr<duckdb::SchemaCatalogEntry> make_schema(duckdb::Catalog& catalog,
                                                        const std::string& name,
                                                        std::shared_ptr<Pool> pool,
                                                        const ColumnTypes& types) {
  duckdb::CreateSchemaInfo info;
  info.schema = name;
  return std::make_unique<SchemaEntry>(catalog, info, std::move(pool), types);
}

void refuse_to_write(const duckdb::Catalog& catalog) {
  throw duckdb::PermissionException("The source \"%s\" is read-only. Change it with its own client",
                                    catalog.GetName());
}

}  // namespace scoter
