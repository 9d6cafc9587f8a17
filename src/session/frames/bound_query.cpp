#include "session/frames/bound_query.hpp"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/planner/planner.hpp>

#include "base/archive.hpp"
#include "session/connection_state.hpp"
#include "session/frames/frame_scan.hpp"
#include "session/frames/renumber.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/datasets/dataset_scan.hpp"
#include "sources/files/read/binding.hpp"

namespace scoter {
namespace {

// Any other function may show what a transaction has written, as `postgres_query` does.
constexpr std::array kOfArguments =
    std::to_array<std::string_view>({"generate_series", "range", "repeat", "unnest"});

void for_each(OwnedOperator& op, LogicalOperatorType type,
              const std::function<void(OwnedOperator&)>& visit) {
  for (auto& child : op->children) for_each(child, type, visit);
  if (op->type == type) visit(op);
}

// DuckDB compares only their types when it binds the scan again.
duckdb::vector<std::string> columns_found_by(const duckdb::LogicalGet& get) {
  const auto* dataset = dataset_of(get);
  if (!dataset) return columns_of_files(get);
  const auto names = std::views::transform(dataset->columns, &DatasetColumn::name);
  return {names.begin(), names.end()};
}

// A bound scan doesn't tell which version of its table `AT (…)` has chosen.
bool may_travel_in_time(const duckdb::SQLStatement& statement, const Lookups& lookups) {
  const auto has_clause = [](const std::string& sql) {
    return sql.find(" AT (") != std::string::npos;
  };
  return has_clause(statement.ToString()) || lookups.table_functions.contains("query") ||
         std::ranges::any_of(lookups.definitions | std::views::values, has_clause,
                             &Lookups::Definition::sql);
}

[[noreturn]] void fail_for_changed(const std::string& definition, const char* why) {
  throw duckdb::CatalogException(
      "The %s was made or replaced after this DataFrame, which %s. Make the frame again",
      definition, why);
}

}  // namespace

BoundQuery::BoundQuery(ClientContext& context, duckdb::unique_ptr<duckdb::SQLStatement> statement,
                       Arguments arguments)
    : arguments_(std::move(arguments)) {
  duckdb::PreparedStatement::VerifyParameters(arguments_, statement->named_param_map);
  duckdb::Planner planner(context);
  planner.parameter_data = arguments_;  // which the plan then has as constants
  const auto lookups = Lookups::of(*planner.binder);
  bool& is_binding = ConnectionState::of(context).is_binding_frame;
  const std::unique_ptr<bool, void (*)(bool*)> until_the_end(&(is_binding = true),
                                                             [](bool* flag) { *flag = false; });
  planner.CreatePlan(statement->Copy());
  names_ = planner.names;
  types_ = planner.types;
  definitions_ = lookups->definitions;
  for (const auto& [database, change] : planner.properties.modified_databases)
    changes_.emplace(database, change.modifications);

  measure(*planner.plan, 1);
  const uint64_t most_levels =
      std::max(kMostLevels, duckdb::Settings::Get<duckdb::MaxExpressionDepthSetting>(context));
  if (levels_ > most_levels || operators_ > kMostOperators) fail_for_size(most_levels);

  bool can_copy = true;
  for_each(planner.plan, LogicalOperatorType::LOGICAL_GET,
           [&](OwnedOperator& scan) { can_copy &= note_scan(scan, *lookups); });
  if (can_copy && (foreign_scans_.empty() || !may_travel_in_time(*statement, *lookups))) {
    plan_ = serialize_with_duckdb([&](auto& out) { planner.plan->Serialize(out); });
  } else {
    statement_ = std::move(statement);
  }
}

void BoundQuery::fail_for_size(uint64_t most_levels) {
  throw duckdb::InvalidInputException(
      "A DataFrame's plan can have at most %d operators, %d levels deep, and each use of a frame "
      "counts unless it is persisted. Call persist() on the way, or write it and read it back",
      kMostOperators, most_levels);
}

void BoundQuery::measure(const LogicalOperator& op, uint64_t level) {
  const auto frame = op.type == LogicalOperatorType::LOGICAL_GET
                         ? relation_of(op.Cast<duckdb::LogicalGet>())
                         : nullptr;
  levels_ = std::max(levels_, level + (frame ? frame->levels() : 0));
  operators_ += 1 + (frame ? frame->operators() : 0);
  if (frame) ancestors_ = std::max(ancestors_, frame->ancestors() + 1);
  for (const auto& child : op.children) measure(*child, level + 1);
}

// Readies the scan for serialization, and says whether a copy is known to read the same.
bool BoundQuery::note_scan(OwnedOperator& scan, const Lookups& lookups) {
  auto& get = scan->Cast<duckdb::LogicalGet>();
  if (auto frame = relation_of(get)) {
    reads_tables_ |= frame->reads_tables();
    stores_rejects_ |= frame->stores_rejects();
    frames_.push_back(std::move(frame));
    return true;
  }
  const auto table = get.GetTable();
  if (table && (get.function.name == "seq_scan" || get.function.name == source_scan().name)) {
    tables_.push_back({table->catalog.GetName(), table->schema.name, table->name, table->oid,
                       encode(table->GetColumns())});
    reads_tables_ = true;
    return true;
  }
  if (lookups.tables.contains(table.get()) && get.parameters.empty()) {
    reads_tables_ = true;
    foreign_scans_.emplace(get.table_index, get);
    scan = make_uniq<duckdb::LogicalDummyScan>(get.table_index);
    return true;
  }
  // DuckDB then binds the scan again from its arguments, which also works for CSV and JSON.
  get.function.serialize = nullptr;
  get.function.deserialize = nullptr;
  found_columns_[get.table_index] = columns_found_by(get);
  stores_rejects_ |= asks_for_rejects(get.named_parameters);
  const bool is_called =
      lookups.table_functions.contains(get.function.name) &&
      (!get.parameters.empty() || !get.children.empty() || get.function.arguments.empty());
  reads_tables_ |= !is_called || (columns_of_files(get).empty() &&
                                  std::ranges::count(kOfArguments, get.function.name) == 0);
  return is_called && get.function.bind;
}

void BoundQuery::require_older_than(idx_t id) const {
  for (const auto& [name, definition] : definitions_) {
    if (definition.id > id) fail_for_changed(name, "names it");
  }
}

OwnedOperator BoundQuery::instantiate(duckdb::Binder& binder) const {
  ClientContext& context = binder.context;
  for (const auto& [catalog, schema, name, id, columns] : tables_) {
    const auto table = duckdb::Catalog::GetEntry(
        context, catalog, schema, duckdb::EntryLookupInfo(duckdb::CatalogType::TABLE_ENTRY, name),
        duckdb::OnEntryNotFound::RETURN_NULL);
    if (!table || table->oid != id ||
        encode(table->Cast<duckdb::TableCatalogEntry>().GetColumns()) != columns)
      fail_for_lost_table(catalog, schema, name, table ? "replaced or altered" : "dropped");
  }
  for (const auto& [database, change] : changes_) {
    binder.GetStatementProperties().RegisterDBModify(duckdb::Catalog::GetCatalog(context, database),
                                                     context, change);
  }
  auto plan = statement_ ? bind_again(binder) : copy_plan(binder);
  plan->ResolveOperatorTypes();
  return plan;
}

OwnedOperator BoundQuery::copy_plan(duckdb::Binder& binder) const {
  OwnedOperator plan;
  try {
    deserialize_with_duckdb(plan_, &binder.context,
                            [&](auto& in) { plan = LogicalOperator::Deserialize(in); });
  } catch (const duckdb::SerializationException& error) {
    fail_for_other_columns(duckdb::ErrorData(error).RawMessage());
  } catch (const duckdb::InternalException&) {
    fail_for_other_columns("some are missing");  // DuckDB looks for them past the end of a list
  }
  for_each(plan, LogicalOperatorType::LOGICAL_GET, [&](const OwnedOperator& scan) {
    const auto& get = scan->Cast<duckdb::LogicalGet>();
    const auto known = found_columns_.find(get.table_index);
    const auto found = columns_found_by(get);
    if (known == found_columns_.end() || known->second == found) return;
    fail_for_other_columns("it now has " + duckdb::StringUtil::Join(found, ", "));
  });
  for_each(plan, LogicalOperatorType::LOGICAL_DUMMY_SCAN, [&](OwnedOperator& stand_in) {
    const auto scan = foreign_scans_.find(stand_in->GetTableIndex()[0]);
    if (scan != foreign_scans_.end()) stand_in = scan->second.bind(binder);
  });
  renumber(*plan, binder);
  return plan;
}

OwnedOperator BoundQuery::bind_again(duckdb::Binder& binder) const {
  const auto own =
      duckdb::Binder::CreateBinder(binder.context, &binder, duckdb::BinderType::VIEW_BINDER);
  const auto lookups = Lookups::of(*own);
  Arguments arguments = arguments_;
  duckdb::BoundParameterMap parameters(arguments);
  const auto outer = binder.GetParameters();
  own->SetParameters(parameters);  // for all binders of the statement
  auto bound = own->Bind(*statement_->Copy());
  if (outer) own->SetParameters(*outer.get_mutable());
  constexpr const char* kWhy = "can't keep the old one over such a scan of another extension";
  for (const auto& [name, definition] : lookups->definitions) {
    const auto known = definitions_.find(name);
    if (known == definitions_.end() || known->second.sql != definition.sql)
      fail_for_changed(name, kWhy);
  }
  for (const auto& name : definitions_ | std::views::keys) {
    if (!lookups->definitions.contains(name)) fail_for_changed(name, kWhy);
  }
  if (bound.names != names_ || bound.types != types_)
    fail_for_other_columns("it now has " + duckdb::StringUtil::Join(bound.names, ", "));
  return std::move(bound.plan);
}

}  // namespace scoter
