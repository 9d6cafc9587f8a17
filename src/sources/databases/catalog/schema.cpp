#include "sources/databases/catalog/schema.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/constraints/not_null_constraint.hpp>
#include <duckdb/parser/expression/constant_expression.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/planner/parsed_data/bound_create_table_info.hpp>
#include <duckdb/storage/table_storage_info.hpp>
#include <duckdb/transaction/meta_transaction.hpp>

#include "sources/databases/catalog/catalog.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/connections/transactions.hpp"
#include "sources/databases/sql/select.hpp"
#include "sources/databases/write/new_table.hpp"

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
    duckdb::ColumnDefinition column(names[i], table.columns[i].type);
    if (!table.columns[i].stored.preset.empty()) {
      auto mark = make_uniq<duckdb::ConstantExpression>(Value());
      mark->SetAlias(kSourceDefault);
      column.SetDefaultValue(std::move(mark));
    }
    info->columns.AddColumn(std::move(column));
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
    // A frame knows its tables by this, so it must last as long as the definition does. DuckDB's
    // listings join by it, so no two tables may share it.
    const std::string identity = std::format("{} {} {}{}{}", catalog.GetOid(), parent.name.size(),
                                             parent.name, name, ColumnsToSQL(columns, {}));
    oid = duckdb::Hash(identity.c_str()) >> 1U;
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
    for (size_t i = 0; const duckdb::column_t part : GetRowIdColumns()) {
      const LogicalType type =
          table_->row_id.empty() ? LogicalTypeId::BOOLEAN : table_->row_id[i].type;
      all.emplace(part, duckdb::TableColumn(std::format("scoter_id_{}", i++), type));
    }
    for (size_t i = 0; i < table_->columns.size(); ++i) {
      if (!has_shapes(table_->columns[i])) continue;
      all.emplace(kFirstBytes + i,
                  duckdb::TableColumn(std::format("scoter_bytes_{}", i), LogicalTypeId::BLOB));
    }
    return all;
  }
  // DuckDB's binder needs one. Where the table has none, it reads as NULL.
  duckdb::vector<duckdb::column_t> GetRowIdColumns() const override {
    const Columns parts = column_range(kFirstRowId, std::max<size_t>(table_->row_id.size(), 1));
    return {parts.begin(), parts.end()};
  }
  // DuckDB's own tables would have it set more columns than the statement names.
  void BindUpdateConstraints(duckdb::Binder&, duckdb::LogicalGet&, duckdb::LogicalProjection&,
                             duckdb::LogicalUpdate&, ClientContext&) override {}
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
    const auto table = find(context, wanted);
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
  Entry CreateTable(CatalogTransaction transaction, duckdb::BoundCreateTableInfo& bound) override {
    using enum duckdb::OnCreateConflict;
    const auto& info = bound.Base();
    const WritingDialect& dialect = writing_dialect(catalog);
    const auto old = find(transaction.GetContext(), info.table);
    if (old && info.on_conflict == IGNORE_ON_CONFLICT) return nullptr;
    if (old && info.on_conflict != REPLACE_ON_CONFLICT)
      throw duckdb::CatalogException::EntryAlreadyExists(info.type, info.table);
    const NewTable table = new_table(info, name, dialect);
    SourceTransactions::change(transaction.GetContext(), {catalog.GetName(), pool_},
                               [&](WritingConnection& source) {
                                 if (old) source.drop(*old, /*cascades=*/false);
                                 source.create(table);
                               });
    return nullptr;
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
  void DropEntry(ClientContext& context, duckdb::DropInfo& info) override {
    if (info.type != duckdb::CatalogType::TABLE_ENTRY) refuse_to_write(catalog);
    writing_dialect(catalog);
    const auto table = find(context, info.name);
    if (!table) throw duckdb::CatalogException("Table with name %s does not exist!", info.name);
    SourceTransactions::change(context, {catalog.GetName(), pool_}, [&](WritingConnection& source) {
      source.drop(*table, info.cascade);
    });
  }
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

  std::optional<SourceTable> find(ClientContext& context, const std::string& wanted) {
    const auto tables = describe(context, wanted);
    const auto* table = find_named(tables, wanted, &SourceTable::name);
    return table ? std::optional(*table) : std::nullopt;
  }

  duckdb::CatalogEntry& add(SourceTable table) {
    for (SourceColumn& column : table.columns) {
      // For is_declared_type. DuckDB would read a GEOMETRY's details as its coordinate system.
      if (!column.type.AuxInfo() && column.type.id() != LogicalTypeId::GEOMETRY)
        column.type.SetAlias("");
    }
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

const WritingDialect& writing_dialect(const duckdb::Catalog& catalog) {
  const auto source = source_of(catalog);
  const auto* dialect = source ? dynamic_cast<const WritingDialect*>(&source->dialect()) : nullptr;
  if (dialect) return *dialect;
  throw duckdb::PermissionException("The source \"%s\" is read-only. Change it with its own client",
                                    catalog.GetName());
}

void refuse_to_write(const duckdb::Catalog& catalog) {
  writing_dialect(catalog);
  throw duckdb::NotImplementedException(
      "The source \"%s\" takes INSERT, UPDATE and DELETE without RETURNING or ON CONFLICT, CREATE "
      "TABLE and DROP TABLE. Send other changes in its own SQL, with scoter_query",
      catalog.GetName());
}

}  // namespace scoter
