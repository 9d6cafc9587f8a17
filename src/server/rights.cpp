#include "server/rights.hpp"

#include <duckdb/planner/planner_extension.hpp>

#include "server/barred_catalogs.hpp"
#include "sources/databases/catalog/catalog.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/statements/passed.hpp"
#include "sources/datasets/dataset_scan.hpp"

namespace scoter {
namespace {

constexpr const char* kActing = "scoter_user";

// A table function may change something without telling DuckDB, so readers get only known ones.
constexpr std::array kReadingStarts{"read_", "duckdb_", "pragma_", "parquet_", "scoter_", "test_"};
constexpr std::array kReadingFunctions{"range",
                                       "generate_series",
                                       "unnest",
                                       "repeat",
                                       "repeat_row",
                                       "glob",
                                       "sniff_csv",
                                       "summary",
                                       "json_each",
                                       "json_tree",
                                       "pg_timezone_names",
                                       "icu_calendar_names",
                                       "delta_scan",
                                       "delta_list_files",
                                       "iceberg_scan",
                                       "iceberg_metadata",
                                       "iceberg_snapshots",
                                       "ducklake_scan",
                                       "ducklake_snapshots",
                                       "ducklake_current_snapshot",
                                       "ducklake_list_files",
                                       "ducklake_table_info",
                                       "ducklake_table_insertions",
                                       "ducklake_table_deletions"};
// They show files or tables, and no column says whose.
constexpr std::array kPeekingFunctions{"duckdb_external_file_cache", "sql_auto_complete"};

struct Acting final : duckdb::ClientContextState {
  std::shared_ptr<const User> user;
  std::shared_ptr<const FileAccess> files;
};

[[noreturn]] void deny(const User& user, const std::string& what) {
  throw duckdb::PermissionException("The user \"%s\" may not %s", user.name, what);
}

void require_source(const User& user, const std::string& source, const char* action) {
  if (user.rights.writable_sources.contains(duckdb::StringUtil::Lower(source))) return;
  deny(user, std::format("{} the source \"{}\". That takes {}", action, source,
                         user.name == User::kShared ? "the server's --allow-write-source"
                                                    : "an entry in its writable_sources"));
}

bool only_reads(const duckdb::LogicalGet& get) {
  const std::string& name = get.function.name;
  return get.GetTable() || dataset_of(get) || std::ranges::count(kReadingFunctions, name) > 0 ||
         std::ranges::any_of(kReadingStarts,
                             [&](const char* start) { return name.starts_with(start); });
}

void check_call(const duckdb::LogicalGet& get, const User& user) {
  const Rights& rights = user.rights;
  const std::string& name = get.function.name;
  // A statement in the source's own SQL can do all that its login can.
  if (name == kPassingFunction) require_source(user, source_read_by(get)->name, "pass SQL to");
  if ((rights.role == Rights::Role::read && !only_reads(get)) ||
      ((rights.catalogs || rights.folders) && std::ranges::count(kPeekingFunctions, name) > 0))
    deny(user, "call " + name);
}

void check_operators(ClientContext& context, LogicalOperator& op, const Acting& acting) {
  using enum LogicalOperatorType;
  const User& user = *acting.user;
  const bool is_reader = user.rights.role == Rights::Role::read;
  if (op.type == LOGICAL_GET) check_call(op.Cast<duckdb::LogicalGet>(), user);
  if (op.type == LOGICAL_VACUUM && is_reader) deny(user, "run VACUUM or ANALYZE");
  if (acting.files) acting.files->require_writes_of(context, op);
  for (const auto& child : op.children) check_operators(context, *child, acting);
}

void check_statement(duckdb::PlannerExtensionInput& input, duckdb::BoundStatement& bound) {
  ClientContext& context = input.context;
  const auto acting = context.registered_state->Get<Acting>(kActing);
  if (!acting || !bound.plan) return;
  const User& user = *acting->user;
  for (const auto& name :
       std::views::keys(input.binder.GetStatementProperties().modified_databases)) {
    if (name == TEMP_CATALOG) continue;
    if (name == SYSTEM_CATALOG) deny(user, "change the server's databases or secrets");
    if (user.rights.role == Rights::Role::read)
      deny(user, std::format("change \"{}\", as its role is read", name));
    if (source_of(duckdb::Catalog::GetCatalog(context, name))) require_source(user, name, "change");
  }
  check_operators(context, *bound.plan, *acting);
  if (user.rights.catalogs) filter_listings(context, bound.plan, *user.rights.catalogs);
}

}  // namespace

void enforce_rights(duckdb::DatabaseInstance& database) {
  duckdb::PlannerExtension extension;
  extension.post_bind_function = check_statement;
  duckdb::PlannerExtension::Register(database.config, std::move(extension));
}

void act_for(ClientContext& context, std::shared_ptr<const User> user,
             std::shared_ptr<const FileAccess> files) {
  const auto acting = context.registered_state->GetOrCreate<Acting>(kActing);
  acting->user = std::move(user);
  acting->files = std::move(files);
}

}  // namespace scoter
