#include "sources/databases/catalog/catalog.hpp"

#include <duckdb/main/attached_database.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>

#include "base/warning.hpp"
#include "sources/databases/catalog/schema.hpp"
#include "sources/databases/connections/transactions.hpp"

namespace scoter {
namespace {

using duckdb::CatalogTransaction;
using duckdb::optional_ptr;
using duckdb::PhysicalOperator;
using duckdb::PhysicalPlanGenerator;
using duckdb::SchemaCatalogEntry;
using duckdb::Transaction;

// SourceTransactions has the source's own. This only keeps the entries that DuckDB's plans point
// to.
struct Lookups final : Transaction {
  using Transaction::Transaction;

  std::mutex mutex;
  std::map<std::string, std::unique_ptr<SchemaCatalogEntry>> schemas;
};

class Transactions final : public duckdb::TransactionManager {
 public:
  using TransactionManager::TransactionManager;

  Transaction& StartTransaction(ClientContext& context) override {
    auto lookups = std::make_unique<Lookups>(*this, context);
    const std::scoped_lock lock(mutex_);
    const Transaction* address = lookups.get();
    return *(open_[address] = std::move(lookups));
  }
  duckdb::ErrorData CommitTransaction(ClientContext& context, Transaction& transaction) override {
    const bool may_have_changes = !transaction.IsReadOnly();
    RollbackTransaction(transaction);
    if (const auto source = source_of(db.GetCatalog()); source && may_have_changes)
      SourceTransactions::of(context).commit(*source->pool);
    return {};
  }
  void RollbackTransaction(Transaction& transaction) override {
    const std::scoped_lock lock(mutex_);
    open_.erase(&transaction);
  }
  void Checkpoint(ClientContext&, bool) override {}

 private:
  std::mutex mutex_;
  std::map<const Transaction*, std::unique_ptr<Lookups>> open_;
};

class SourceCatalog final : public duckdb::Catalog {
 public:
  SourceCatalog(duckdb::AttachedDatabase& database, std::string type, std::shared_ptr<Pool> pool,
                ColumnTypes types)
      : Catalog(database),
        type_(std::move(type)),
        pool_(std::move(pool)),
        types_(std::move(types)) {}

  Attachment source() const { return {GetName(), pool_}; }

  using Catalog::Initialize;
  void Initialize(bool) override {}
  std::string GetCatalogType() override { return type_; }
  bool InMemory() override { return false; }
  std::string GetDBPath() override { return pool_->source().describe(); }
  std::string GetDefaultSchema() const override { return pool_->source().default_schema(); }
  duckdb::DatabaseSize GetDatabaseSize(ClientContext&) override { return {}; }

  duckdb::CatalogLookupBehavior CatalogTypeLookupRule(duckdb::CatalogType type) const override {
    const bool is_table =
        type == duckdb::CatalogType::TABLE_ENTRY || type == duckdb::CatalogType::VIEW_ENTRY;
    return is_table ? duckdb::CatalogLookupBehavior::STANDARD
                    : duckdb::CatalogLookupBehavior::NEVER_LOOKUP;
  }

  optional_ptr<SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction,
                                                const duckdb::EntryLookupInfo& lookup,
                                                duckdb::OnEntryNotFound if_absent) override {
    ClientContext& context = transaction.GetContext();
    const std::string& wanted = lookup.GetEntryName();
    const std::string usual = GetDefaultSchema();
    if (wanted == usual) return schema(context, usual);
    const auto names = schema_names(context, true);
    if (const auto* found = find_named(names, wanted)) return schema(context, *found);
    if (wanted == DEFAULT_SCHEMA) return schema(context, usual);
    if (if_absent == duckdb::OnEntryNotFound::RETURN_NULL) return nullptr;
    throw duckdb::CatalogException(R"(The source "%s" has no schema "%s")", GetName(), wanted);
  }

  // DuckDB also calls this to suggest a name for any unknown one, so a source that is down must not
  // fail here. It does when its tables are listed.
  void ScanSchemas(ClientContext& context,
                   std::function<void(SchemaCatalogEntry&)> visit) override {
    std::vector<std::string> names{GetDefaultSchema()};
    try {
      names = schema_names(context, false);
    } catch (const duckdb::IOException& error) {
      log_warning(context, duckdb::ErrorData(error).RawMessage());
    }
    for (const auto& name : names) visit(schema(context, name));
  }

  optional_ptr<duckdb::CatalogEntry> CreateSchema(CatalogTransaction transaction,
                                                  duckdb::CreateSchemaInfo& info) override {
    if (info.on_conflict == duckdb::OnCreateConflict::IGNORE_ON_CONFLICT &&
        GetSchema(transaction, info.schema, duckdb::OnEntryNotFound::RETURN_NULL))
      return nullptr;
    refuse_to_write(*this);
  }

  PhysicalOperator& PlanCreateTableAs(ClientContext&, PhysicalPlanGenerator&,
                                      duckdb::LogicalCreateTable&, PhysicalOperator&) override {
    refuse_to_write(*this);
  }
  PhysicalOperator& PlanInsert(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalInsert&,
                               optional_ptr<PhysicalOperator>) override {
    refuse_to_write(*this);
  }
  using Catalog::PlanDelete;
  PhysicalOperator& PlanDelete(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalDelete&,
                               PhysicalOperator&) override {
    refuse_to_write(*this);
  }
  using Catalog::PlanUpdate;
  PhysicalOperator& PlanUpdate(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalUpdate&,
                               PhysicalOperator&) override {
    refuse_to_write(*this);
  }
  PhysicalOperator& PlanMergeInto(ClientContext&, PhysicalPlanGenerator&, duckdb::LogicalMergeInto&,
                                  PhysicalOperator&) override {
    refuse_to_write(*this);
  }
  OwnedOperator BindCreateIndex(duckdb::Binder&, duckdb::CreateStatement&,
                                duckdb::TableCatalogEntry&, OwnedOperator) override {
    refuse_to_write(*this);
  }

 private:
  void DropSchema(ClientContext&, duckdb::DropInfo&) override { refuse_to_write(*this); }

  std::vector<std::string> schema_names(ClientContext& context, bool with_system) const {
    std::vector<std::string> names;
    SourceTransactions::look_up(context, source(), [&](SourceConnection& own) {
      names = own.schemas();
      if (with_system) std::ranges::copy(own.system_schemas(), std::back_inserter(names));
    });
    return names;
  }

  SchemaCatalogEntry& schema(ClientContext& context, const std::string& name) {
    auto& lookups = Transaction::Get(context, *this).Cast<Lookups>();
    const std::scoped_lock lock(lookups.mutex);
    auto& entry = lookups.schemas[name];
    if (!entry) entry = make_schema(*this, name, pool_, types_);
    return *entry;
  }

  std::string type_;
  std::shared_ptr<Pool> pool_;
  ColumnTypes types_;
};

}  // namespace

duckdb::unique_ptr<duckdb::Catalog> make_catalog(duckdb::AttachedDatabase& database,
                                                 std::string type, std::shared_ptr<Pool> pool,
                                                 ColumnTypes types) {
  return make_uniq<SourceCatalog>(database, std::move(type), std::move(pool), std::move(types));
}

std::optional<Attachment> source_of(const duckdb::Catalog& catalog) {
  const auto* own = dynamic_cast<const SourceCatalog*>(&catalog);
  return own ? std::optional(own->source()) : std::nullopt;
}

duckdb::unique_ptr<duckdb::TransactionManager> make_transactions(
    duckdb::AttachedDatabase& database) {
  return make_uniq<Transactions>(database);
}

}  // namespace scoter
