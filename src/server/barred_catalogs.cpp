#include "server/barred_catalogs.hpp"

#include <duckdb/catalog/catalog_search_path.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/storage/storage_extension.hpp>
#include <duckdb/transaction/meta_transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>

#include "base/setting.hpp"

namespace scoter {
namespace {

using duckdb::AttachedDatabase;
using duckdb::PhysicalOperator;
using Planner = duckdb::PhysicalPlanGenerator;

[[noreturn]] void refuse_catalog(const std::string& name) {
  throw duckdb::PermissionException("\"%s\" isn't among your catalogs", name);
}

class BarredCatalog final : public duckdb::Catalog {
 public:
  using Catalog::Catalog;
  using Catalog::Initialize;
  using Catalog::PlanDelete;
  using Catalog::PlanUpdate;

  void Initialize(bool) override {}
  std::string GetCatalogType() override { return "barred"; }
  bool InMemory() override { return true; }
  std::string GetDBPath() override { return ""; }
  duckdb::DatabaseSize GetDatabaseSize(ClientContext&) override { refuse(); }
  duckdb::optional_ptr<duckdb::SchemaCatalogEntry> LookupSchema(duckdb::CatalogTransaction,
                                                                const duckdb::EntryLookupInfo&,
                                                                duckdb::OnEntryNotFound) override {
    refuse();
  }
  void ScanSchemas(ClientContext&, std::function<void(duckdb::SchemaCatalogEntry&)>) override {
    refuse();
  }
  duckdb::optional_ptr<duckdb::CatalogEntry> CreateSchema(duckdb::CatalogTransaction,
                                                          duckdb::CreateSchemaInfo&) override {
    refuse();
  }
  PhysicalOperator& PlanCreateTableAs(ClientContext&, Planner&, duckdb::LogicalCreateTable&,
                                      PhysicalOperator&) override {
    refuse();
  }
  PhysicalOperator& PlanInsert(ClientContext&, Planner&, duckdb::LogicalInsert&,
                               duckdb::optional_ptr<PhysicalOperator>) override {
    refuse();
  }
  PhysicalOperator& PlanDelete(ClientContext&, Planner&, duckdb::LogicalDelete&,
                               PhysicalOperator&) override {
    refuse();
  }
  PhysicalOperator& PlanUpdate(ClientContext&, Planner&, duckdb::LogicalUpdate&,
                               PhysicalOperator&) override {
    refuse();
  }

 private:
  void DropSchema(ClientContext&, duckdb::DropInfo&) override { refuse(); }
  [[noreturn]] void refuse() const { refuse_catalog(GetName()); }
};

class NoTransactions final : public duckdb::TransactionManager {
 public:
  using TransactionManager::TransactionManager;

  duckdb::Transaction& StartTransaction(ClientContext&) override { refuse_catalog(db.GetName()); }
  duckdb::ErrorData CommitTransaction(ClientContext&, duckdb::Transaction&) override { return {}; }
  void RollbackTransaction(duckdb::Transaction&) override {}
  void Checkpoint(ClientContext&, bool) override { refuse_catalog(db.GetName()); }
};

struct Barring final : duckdb::ClientContextState {
  // As after a DETACH and an ATTACH, so that listings may still go through the real one.
  void TransactionBegin(duckdb::MetaTransaction& transaction, ClientContext& context) override {
    for (auto& stand_in : stand_ins) {
      if (auto real = duckdb::DatabaseManager::Get(context).GetDatabase(stand_in->GetName()))
        transaction.DetachDatabase(transaction.UseDatabase(real));
      transaction.UseDatabase(stand_in);
    }
  }

  // A RESET leads back to the server's default database.
  using ClientContextState::QueryEnd;
  void QueryEnd(ClientContext& context) override {
    auto& search = *duckdb::ClientData::Get(context).catalog_search_path;
    if (search.GetSetPaths().empty()) search.Set(home, duckdb::CatalogSetPathType::SET_DIRECTLY);
  }

  duckdb::vector<duckdb::CatalogSearchEntry> home;

  std::vector<duckdb::shared_ptr<AttachedDatabase>> stand_ins;
};

// Those in a plan may be the user's aliases.
duckdb::vector<std::string> own_names_of(ClientContext& context, duckdb::TableFunction function) {
  duckdb::vector<Value> arguments;
  duckdb::named_parameter_map_t options;
  Types types;
  duckdb::vector<std::string> names;
  const duckdb::TableFunctionRef call;
  duckdb::TableFunctionBindInput input(arguments, options, types, names,
                                       function.function_info.get(), nullptr, function, call);
  function.bind(context, input, types, names);
  return names;
}

OwnedOperator only_of(ClientContext& context, OwnedOperator listing, idx_t column,
                      const Rights::Names& catalogs) {
  auto& get = listing->Cast<duckdb::LogicalGet>();
  const auto& read = get.GetColumnIds();
  const auto place = static_cast<idx_t>(
      std::ranges::find(read, column, &duckdb::ColumnIndex::GetPrimaryIndex) - read.begin());
  if (place == read.size()) get.AddColumnId(column);
  auto is_allowed = make_uniq<duckdb::BoundOperatorExpression>(ExpressionType::COMPARE_IN,
                                                               LogicalTypeId::BOOLEAN);
  is_allowed->children.push_back(make_uniq<duckdb::BoundColumnRefExpression>(
      LogicalTypeId::VARCHAR, ColumnBinding(get.table_index, place)));
  for (const auto& database : duckdb::DatabaseManager::Get(context).GetDatabases(context)) {
    if (database->IsSystem() || database->IsTemporary() ||
        catalogs.contains(duckdb::StringUtil::Lower(database->GetName())))
      is_allowed->children.push_back(
          make_uniq<duckdb::BoundConstantExpression>(database->GetName()));
  }
  auto filter = make_uniq<duckdb::LogicalFilter>(std::move(is_allowed));
  filter->AddChild(std::move(listing));
  // The optimizer moves nothing below a limit, so no error of the user's can quote a hidden row.
  auto fence = make_uniq<duckdb::LogicalLimit>(duckdb::BoundLimitNode::ConstantValue(INT32_MAX),
                                               duckdb::BoundLimitNode());
  fence->AddChild(std::move(filter));
  return fence;
}

}  // namespace

duckdb::shared_ptr<AttachedDatabase> stand_in_for(ClientContext& context,
                                                  const AttachedDatabase& database) {
  static duckdb::StorageExtension type = [] {
    duckdb::StorageExtension own;
    own.attach = [](auto, auto&, AttachedDatabase& attached, auto&, auto&,
                    auto&) -> duckdb::unique_ptr<duckdb::Catalog> {
      return make_uniq<BarredCatalog>(attached);
    };
    own.create_transaction_manager = [](auto, AttachedDatabase& attached,
                                        auto&) -> duckdb::unique_ptr<duckdb::TransactionManager> {
      return make_uniq<NoTransactions>(attached);
    };
    return own;
  }();
  duckdb::AttachInfo info;
  duckdb::AttachOptions options(context.db->config.options);
  return duckdb::make_shared_ptr<AttachedDatabase>(
      *context.db, duckdb::Catalog::GetSystemCatalog(*context.db), type, context,
      database.GetName(), info, options);
}

void bar_catalogs(ClientContext& context,
                  std::vector<duckdb::shared_ptr<AttachedDatabase>> stand_ins,
                  const Rights& rights) {
  auto& search = *duckdb::ClientData::Get(context).catalog_search_path;
  auto paths = search.GetSetPaths();
  const std::string usual = duckdb::DatabaseManager::GetDefaultDatabase(context);
  std::erase_if(paths, [&](const auto& path) {
    return path.catalog != TEMP_CATALOG &&
           !rights.may_use(path.catalog.empty() ? usual : path.catalog);
  });
  if (paths.empty() && (!rights.may_use(usual) || !search.GetSetPaths().empty())) {
    const auto first = rights.catalogs.value_or(Rights::Names());
    const auto own =
        first.empty() ? nullptr : duckdb::DatabaseManager::Get(context).GetDatabase(*first.begin());
    const std::string schema = own ? own->GetCatalog().GetDefaultSchema() : "";  // Iceberg has none
    paths.emplace_back(own ? own->GetName() : TEMP_CATALOG,
                       schema.empty() ? DEFAULT_SCHEMA : schema);
  }
  search.Set(paths, duckdb::CatalogSetPathType::SET_DIRECTLY);
  set_for_connection(context, "catalog_error_max_schemas", Value::UBIGINT(0));  // "Did you mean …"
  const auto barring = context.registered_state->GetOrCreate<Barring>("scoter_barring");
  barring->stand_ins = std::move(stand_ins);
  barring->home = std::move(paths);
}

void filter_listings(ClientContext& context, OwnedOperator& plan, const Rights::Names& catalogs) {
  for (auto& child : plan->children) filter_listings(context, child, catalogs);
  if (plan->type != LogicalOperatorType::LOGICAL_GET) return;
  const auto& get = plan->Cast<duckdb::LogicalGet>();

  const bool lists =
      get.function.name.starts_with("duckdb_") || get.function.name.starts_with("pragma_");
  if (!lists || !get.parameters.empty() || !get.function.bind) return;
  const auto names = own_names_of(context, get.function);
  const auto column = static_cast<idx_t>(std::ranges::find(names, "database_name") - names.begin());
  if (column < names.size()) plan = only_of(context, std::move(plan), column, catalogs);
}

}  // namespace scoter
