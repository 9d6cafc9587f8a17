#include "extension/load.hpp"

#include <duckdb/main/connection_manager.hpp>
#include <duckdb/planner/extension_callback.hpp>

#include "base/setting.hpp"
#include "base/version.hpp"
#include "cluster/worker/spill_files.hpp"
#include "execution/python/scalar_call.hpp"
#include "extension/hook.hpp"
#include "extension/plugins.hpp"
#include "extension/query_functions.hpp"
#include "extension/repartition_function.hpp"
#include "extension/table_functions.hpp"
#include "scoter/scoter.hpp"
#include "service/database.hpp"
#include "service/installation.hpp"
#include "session/connection_state.hpp"
#include "session/frames/frame_scan.hpp"
#include "session/frames/python_map.hpp"
#include "session/settings.hpp"
#include "sources/databases/catalog/source_scan.hpp"
#include "sources/databases/driver/built_in_sources.hpp"
#include "sources/databases/statements/changes.hpp"
#include "sources/databases/statements/passed.hpp"
#include "sources/files/formats/parquet_binding.hpp"
#include "sources/files/read/consistent_reads.hpp"
#include "sources/files/write/commit.hpp"

namespace scoter {
namespace {

class LinkedExtension final : public duckdb::Extension {
 public:
  void Load(duckdb::ExtensionLoader& loader) override { register_extension(loader); }
  std::string Name() override { return "scoter"; }
};

void set_up(ClientContext& connection, bool is_new) {
  ConnectionState::of(connection);  // which then sees its first statement begin
  guard_folders(connection, is_new);
  replan_prepared_writes(connection);
}

class OnEachConnection final : public duckdb::ExtensionCallback {
 public:
  void OnConnectionOpened(ClientContext& context) override { set_up(context, /*is_new=*/true); }
};

}  // namespace

void register_extension(duckdb::ExtensionLoader& loader) {
  auto& config = duckdb::DBConfig::GetConfig(loader.GetDatabaseInstance());
  loader.SetDescription("Runs queries on a cluster of workers");
  spill_privately(loader.GetDatabaseInstance());
  register_settings(config);
  register_plugins_setting(config);
  register_frame_scan(loader);
  register_repartition(loader);
  allow_python(loader.GetDatabaseInstance());
  register_python_map(config);
  register_table_functions(loader);
  register_query_functions(loader);
  register_hook(config);
  keep_footers_for_binding(loader, [](ClientContext& context) {
    return !setting_text(context, "scoter_workers").empty() && features_of(context).cache_footers;
  });
  duckdb::ExtensionCallback::Register(config, duckdb::make_shared_ptr<OnEachConnection>());
  for (const auto& connection :
       duckdb::ConnectionManager::Get(loader.GetDatabaseInstance()).GetConnectionList())
    set_up(*connection, /*is_new=*/false);
  loader.RegisterFunction(source_scan());
  loader.RegisterFunction(passed_statement());
  register_source_changes(config);
  for (const auto add : {add_postgres, add_mysql, add_sqlite}) add(loader.GetDatabaseInstance());
}

void load(duckdb::DuckDB& database) { database.LoadStaticExtension<LinkedExtension>(); }

duckdb::DuckDB open(const std::string& path) {
  duckdb::DBConfig config;
  auto database = open_with_httpfs(path, config, /*allows_unsigned=*/false);
  load(database);
  return duckdb::DuckDB(*database.instance);
}

std::filesystem::path extension_path() {
  return installation_prefix() / "lib/scoter.duckdb_extension";
}

std::string version() { return wire_version(); }

}  // namespace scoter
