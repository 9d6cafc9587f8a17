#include "server/passwords.hpp"

#include <duckdb/main/database_manager.hpp>
#include <duckdb/main/secret/secret_manager.hpp>

#include "base/passwords.hpp"
#include "base/setting.hpp"
#include "session/connection_snapshot.hpp"

namespace scoter {
namespace {

// How DuckDB and its extensions end the names of such settings.
constexpr std::array kSecretEndings{"password", "passphrase",  "secret",           "token",
                                    "key",      "credentials", "connection_string"};

bool holds_password(const std::string& text) {
  std::string plain = duckdb::StringUtil::Lower(text);
  std::erase(plain, ' ');
  return without_passwords(text) != text || plain.find("password=") != std::string::npos ||
         plain.find("passwd=") != std::string::npos;
}

// httpfs copies the AWS_* variables into these settings.
void move_keys_to_secret(ClientContext& context) {
  // Its name loses a tie with any secret of the init script.
  auto secret = make_uniq<duckdb::KeyValueSecret>(
      duckdb::vector<std::string>{"s3://", "s3n://", "s3a://"}, "s3", "config", "~settings");
  for (const auto& [name, key] :
       {std::pair("s3_access_key_id", "key_id"), std::pair("s3_secret_access_key", "secret"),
        std::pair("s3_session_token", "session_token")}) {
    const std::string value = setting_text(context, name);
    if (value.empty()) continue;
    secret->secret_map[key] = value;
    secret->redact_keys.insert(key);
    context.db->config.SetOption(name, Value(""));
    set_for_connection(context, name, Value(""));
  }
  const ReadingTransaction reading(context);
  auto& secrets = duckdb::SecretManager::Get(context);
  // Stored secrets are read on first use, and their folder is about to be out of reach.
  secrets.AllSecrets(duckdb::CatalogTransaction::GetSystemCatalogTransaction(context));
  if (secret->secret_map.empty()) return;
  secrets.RegisterSecret(duckdb::CatalogTransaction::GetSystemTransaction(*context.db),
                         std::move(secret), duckdb::OnCreateConflict::REPLACE_ON_CONFLICT,
                         duckdb::SecretPersistType::TEMPORARY);
}

void require_harmless_settings(ClientContext& context) {
  auto names = duckdb::DBConfig::GetOptionNames();
  for (const auto& [name, option] : context.db->config.GetExtensionSettings())
    names.push_back(name);
  const ReadingTransaction reading(context);
  for (const auto& name : names) {
    Value value;
    if (!context.TryGetCurrentSetting(name, value) || value.IsNull() ||
        value.type().id() == LogicalTypeId::BOOLEAN)
      continue;
    const std::string text = value.ToString();
    const bool is_proxy = name.ends_with("proxy");  // it needs no scheme
    const auto ends_name = [&](const char* ending) { return name.ends_with(ending); };
    if (holds_password(is_proxy ? "://" + text : text) ||
        (!text.empty() && std::ranges::any_of(kSecretEndings, ends_name))) {
      throw duckdb::InvalidInputException(
          "Clients could read a password in the setting %s. Put it in a secret%s", name,
          name.starts_with("http_") ? " of TYPE http" : "");
    }
  }
}

}  // namespace

void hide_passwords(ClientContext& context) {
  move_keys_to_secret(context);
  require_harmless_settings(context);
  require_harmless_settings(*duckdb::Connection(*context.db).context);  // the global values
  for (const auto& database : duckdb::DatabaseManager::Get(context).GetDatabases()) {
    auto& catalog = database->GetCatalog();
    if (catalog.IsSystemCatalog() || !holds_password(catalog.GetDBPath())) continue;
    throw duckdb::InvalidInputException(
        "Clients could read a password in the path of the database %s. Put it in a secret",
        database->GetName());
  }
}

}  // namespace scoter
