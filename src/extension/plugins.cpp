// Loading a plug-in into a head's database. Each session then takes its rules and operators.
#include "extension/plugins.hpp"

#include <duckdb/main/settings.hpp>

#include "base/secrets.hpp"
#include "plugins/library.hpp"
#include "scoter/scoter.hpp"
#include "session/connection_state.hpp"
#include "sources/datasets/dataset_scan.hpp"
#include "sources/datasets/own_sink.hpp"

namespace scoter {
namespace {

using SecretTypes = std::map<std::string, std::vector<std::string>>;

template <class Type>
Registry::ByName<Type> added(Registry::ByName<Type> all, const Registry::ByName<Type>& earlier,
                             SecretTypes& secrets) {
  std::erase_if(all, [&](const auto& entry) { return earlier.contains(entry.first); });
  for (const auto& [name, type] : all) {
    for (const std::string& field : type->secret_fields) secrets[name].push_back(field);
  }
  return all;
}

void add_to_sql(duckdb::DatabaseInstance& database, const Registry& earlier, const Registry& all,
                const std::string& path) {
  SecretTypes secrets;
  const auto tables = added(all.tables(), earlier.tables(), secrets);
  const auto sinks = added(all.sinks(), earlier.sinks(), secrets);
  const auto require_free = [&](bool is_taken, const char* kind, const std::string& name) {
    if (!is_taken) return;
    throw duckdb::InvalidInputException("Can't load the plug-in \"%s\": there is already a %s '%s'",
                                        path, kind, name);
  };
  const auto transaction = duckdb::CatalogTransaction::GetSystemTransaction(database);
  auto& schema = duckdb::Catalog::GetSystemCatalog(database).GetSchema(transaction, DEFAULT_SCHEMA);
  const auto has = [&](duckdb::CatalogType type, const std::string& name) {
    return schema.GetEntry(transaction, type, name) != nullptr;
  };
  for (const std::string& name : std::views::keys(tables))
    require_free(has(duckdb::CatalogType::TABLE_FUNCTION_ENTRY, name), "table function", name);
  for (const std::string& name : std::views::keys(sinks))
    require_free(has(duckdb::CatalogType::COPY_FUNCTION_ENTRY, name), "format", name);
  // Also without fields of its own, a table would be given those secrets.
  for (const auto& type : duckdb::SecretManager::Get(database).AllSecretTypes()) {
    require_free(tables.contains(type.name) || sinks.contains(type.name), "type of secret",
                 type.name);
  }

  duckdb::ExtensionLoader loader(database, "scoter");
  for (const auto& [name, type] : tables) loader.RegisterFunction(dataset_function(name, type));
  for (const auto& [name, type] : sinks) loader.RegisterFunction(sink_function(name, type));
  for (const auto& [name, fields] : secrets) add_secret_type(database, name, fields);
}

void load_into(duckdb::DatabaseInstance& database, const std::string& path) {
  const std::string& checksum = open_library(path).checksum;
  if (!checksum.empty() && checksum != checksum_of_file(path)) {
    throw duckdb::IOException(
        "The plug-in \"%s\" has changed since this process loaded it. Start the process again",
        path);
  }
  DatabasePlugins::of(database)->add(path, [&](const std::vector<std::string>& paths) {
    Rules rules;
    Registry earlier;
    for (const std::string& own : paths) earlier.load(own, rules);
    Registry all = earlier;
    all.load(path, rules);
    add_to_sql(database, earlier, all, path);
  });
}

void on_set_plugins(ClientContext& context, duckdb::SetScope, Value& value) {
  const LogicalType list = LogicalType::LIST(LogicalTypeId::VARCHAR);
  const std::string text = value.IsNull() ? "" : value.ToString();
  duckdb::vector<Value> files;
  if (!text.empty())
    files = text.starts_with('[') ? duckdb::ListValue::GetChildren(value.DefaultCastAs(list))
                                  : duckdb::vector<Value>{value};
  const bool may_run_code =
      duckdb::Settings::Get<duckdb::AllowUnsignedExtensionsSetting>(context) &&
      duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context);
  const auto loaded = DatabasePlugins::of(*context.db)->paths();
  const auto is_loaded = [&](const Value& file) {
    return std::ranges::count(loaded, full_path(file.ToString())) > 0;
  };
  if (!may_run_code && !std::ranges::all_of(files, is_loaded)) {
    throw duckdb::PermissionException(
        "A plug-in is unsigned code, so SET scoter_plugins needs allow_unsigned_extensions and "
        "enable_external_access. Or name it at the start, with --plugin or plugins=");
  }
  for (const Value& file : files) load_into(*context.db, full_path(file.ToString()));
  ConnectionState::of(context).session()->rules();
}

}  // namespace

void load_plugin(duckdb::DuckDB& database, const std::filesystem::path& file) {
  load_into(*database.instance, full_path(file));
}

void register_plugins_setting(duckdb::DBConfig& config) {
  config.AddExtensionOption(
      "scoter_plugins", "Loads a plug-in, or a list of them, for the whole database",
      LogicalTypeId::VARCHAR, Value(""), on_set_plugins, duckdb::SetScope::GLOBAL);
}

}  // namespace scoter
