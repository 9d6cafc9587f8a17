#include "server/confinement.hpp"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/drop_info.hpp>
#include <duckdb/planner/planner_extension.hpp>
#include <duckdb/storage/external_file_cache.hpp>

#include "server/guarded_calls.hpp"
#include "server/passwords.hpp"
#include "server/rights.hpp"
#include "service/database.hpp"

namespace scoter {
namespace {

using Type = LogicalOperatorType;

// These change only what a session's own statements mean, or how they are planned.
constexpr std::array kOwnSettings =
    std::to_array<std::string_view>({"Calendar",
                                     "TimeZone",
                                     "arrow_large_buffer_size",
                                     "arrow_lossless_conversion",
                                     "default_collation",
                                     "default_null_order",
                                     "default_order",
                                     "explain_output",
                                     "ieee_floating_point_ops",
                                     "integer_division",
                                     "lambda_syntax",
                                     "order_by_non_integer_literal",
                                     "preserve_identifier_case",
                                     "preserve_insertion_order",
                                     "scalar_subquery_error_on_multiple_rows",
                                     "schema",
                                     "scoter_broadcast_bytes",
                                     "scoter_compression",
                                     "scoter_disabled_features",
                                     "scoter_disabled_rules",
                                     "scoter_explain_rules",
                                     "scoter_min_task_bytes",
                                     "scoter_reduce_fan_in",
                                     "scoter_stage_tasks",
                                     "scoter_timeout_seconds",
                                     "search_path"});

// These show secrets or other clients' statements, change settings past the lock, or hold up all
// sessions until a stalled one ends its transaction.
constexpr std::array kRefusedFunctions = std::to_array<std::string_view>(
    {"disable_logging", "disable_peg_parser", "disable_profiling", "duckdb_log_contexts",
     "duckdb_logs", "duckdb_secrets", "enable_logging", "enable_peg_parser", "enable_profiling",
     "force_checkpoint", "iceberg_load_table_response", "truncate_duckdb_logs", "which_secret"});

[[noreturn]] void refuse(const std::string& what) {
  throw duckdb::PermissionException(
      "Clients of this server can't %s. That belongs in its init script", what);
}

template <class Setting>
void keep_to_session(Setting& setting) {
  if (setting.scope == duckdb::SetScope::VARIABLE) return;
  const auto is_it = [&](std::string_view name) {
    return duckdb::StringUtil::CIEquals(std::string(name), setting.name);
  };
  if (std::ranges::none_of(kOwnSettings, is_it)) refuse("change " + setting.name);
  if (setting.scope == duckdb::SetScope::GLOBAL) refuse("change a setting for all sessions");
  setting.scope = duckdb::SetScope::SESSION;
}

void check(ClientContext& context, LogicalOperator& op, const FileAccess& files) {
  switch (op.type) {
    case Type::LOGICAL_ATTACH:
    case Type::LOGICAL_DETACH:
      refuse("attach or detach databases");
    case Type::LOGICAL_LOAD:
    case Type::LOGICAL_UPDATE_EXTENSIONS:
      refuse("install or load extensions");
    case Type::LOGICAL_CREATE_SECRET:
      refuse("create secrets");
    case Type::LOGICAL_PRAGMA:  // those that only ask something have become queries by now
      refuse("run this PRAGMA");
    case Type::LOGICAL_DROP:
      if (op.Cast<duckdb::LogicalSimple>().info->Cast<duckdb::DropInfo>().type ==
          duckdb::CatalogType::SECRET_ENTRY)
        refuse("drop secrets");
      break;
    case Type::LOGICAL_SET:
      keep_to_session(op.Cast<duckdb::LogicalSet>());
      break;
    case Type::LOGICAL_RESET:
      keep_to_session(op.Cast<duckdb::LogicalReset>());
      break;
    case Type::LOGICAL_GET:
      if (const auto& name = op.Cast<duckdb::LogicalGet>().function.name;
          std::ranges::count(kRefusedFunctions, name) > 0)
        refuse("call " + name);
      break;
    default:
      files.require_writes_of(context, op);
  }
  for (const auto& child : op.children) check(context, *child, files);
}

void disable_function(duckdb::ExtensionLoader& catalog, const std::string& name) {
  const auto entry = catalog.TryGetFunction(name);
  if (!entry) return;
  for (auto& function :
       entry.get_mutable()->Cast<duckdb::ScalarFunctionCatalogEntry>().functions.functions)
    function.function = [name](DataChunk&, duckdb::ExpressionState&, Vector&) {
      refuse("call " + name);
    };
}

// These run SQL while they are bound or evaluated, so a view or a macro that calls them on itself
// would never end. And they do so past the limit on depth, or outside the session's transaction.
void disable_nested_sql(duckdb::ExtensionLoader& catalog) {
  for (auto& function :
       catalog.GetTableFunction("json_execute_serialized_sql").functions.functions) {
    function.bind = [](ClientContext&, duckdb::TableFunctionBindInput&, Types&,
                       duckdb::vector<std::string>&) -> duckdb::unique_ptr<duckdb::FunctionData> {
      refuse("call json_execute_serialized_sql");
    };
  }
  disable_function(catalog, "json_serialize_plan");
}

struct Limits final : duckdb::PlannerExtensionInfo {
  std::shared_ptr<const FileAccess> files;
};

}  // namespace

std::shared_ptr<const FileAccess> confine_clients(duckdb::Connection& connection,
                                                  const ServerOptions& options) {
  ClientContext& context = *connection.context;
  auto& config = context.db->config;
  hide_passwords(context);
  const auto limits = duckdb::make_shared_ptr<Limits>();
  limits->files = std::make_shared<FileAccess>(context, options);
  auto folders = options.allowed_folders;
  std::ranges::copy(options.writable_folders, std::back_inserter(folders));
  confine(connection, folders);
  enforce(limits->files, *context.db);
  // What the init script has read would be given from there without a check.
  if (auto& cache = duckdb::ExternalFileCache::Get(*context.db); cache.IsEnabled()) {
    cache.SetEnabled(false);
    cache.SetEnabled(true);
  }
  duckdb::ExtensionLoader catalog(*context.db, "scoter");
  disable_nested_sql(catalog);
  disable_function(catalog, "write_blob");  // Delta's, which has a file system of its own
  for (const auto name : kOwnSettings) config.AddAllowedConfig(std::string(name));
  for (const char* name : {"autoinstall_known_extensions", "autoload_known_extensions"})
    config.SetOptionByName(name, Value::BOOLEAN(false));
  config.SetOptionByName("lock_configuration", Value::BOOLEAN(true));
  // After binding, views, macros and query() no longer hide anything.
  duckdb::PlannerExtension extension;
  extension.planner_info = limits;
  extension.post_bind_function = [](duckdb::PlannerExtensionInput& input,
                                    duckdb::BoundStatement& bound) {
    if (bound.plan) check(input.context, *bound.plan, *static_cast<Limits&>(*input.info).files);
  };
  duckdb::PlannerExtension::Register(config, std::move(extension));
  enforce_rights(*context.db);
  guard_table_functions(context);
  return limits->files;
}

}  // namespace scoter
