#include "cluster/protocol/storage_access.hpp"

#include <duckdb/main/secret/secret_storage.hpp>

#include "base/archive.hpp"
#include "base/setting.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

using duckdb::CatalogTransaction;
using duckdb::SecretEntry;
using duckdb::SecretManager;
using Transaction = duckdb::optional_ptr<CatalogTransaction>;

constexpr std::array kSecretTypes{"s3", "r2", "gcs", "aws", "http"};
constexpr std::array kKeySettings = std::to_array<std::string_view>(
    {"s3_access_key_id", "s3_secret_access_key", "s3_session_token"});
constexpr std::array kOtherSettings = std::to_array<std::string_view>(
    {"allow_asterisks_in_http_paths", "auto_fallback_to_full_download", "ca_cert_file",
     "enable_curl_server_cert_verification", "enable_server_cert_verification", "force_download",
     "force_download_threshold", "merge_http_secret_into_s3_request",
     "unsafe_disable_etag_checks"});

struct Granted final : duckdb::ClientContextState {
  static constexpr const char* kKey = "scoter_secrets";
  std::vector<SecretEntry> secrets;
};

class GrantedSecrets final : public duckdb::SecretStorage {
 public:
  // The low offset prefers the head's secret to a worker's own with an equal scope.
  GrantedSecrets() : SecretStorage("scoter", 1) {}

  duckdb::SecretMatch LookupSecret(const std::string& path, const std::string& type,
                                   Transaction transaction) override {
    duckdb::SecretMatch best;
    if (!transaction || !transaction->context) return best;
    if (const auto granted = transaction->context->registered_state->Get<Granted>(Granted::kKey)) {
      for (auto& entry : granted->secrets) {
        if (entry.secret->GetType() == type)
          best = SelectBestMatch(entry, path, tie_break_offset, best);
      }
    }
    return best;
  }

  duckdb::unique_ptr<SecretEntry> StoreSecret(duckdb::unique_ptr<const duckdb::BaseSecret>,
                                              duckdb::OnCreateConflict, Transaction) override {
    throw duckdb::NotImplementedException("a task can't store secrets");
  }
  duckdb::vector<SecretEntry> AllSecrets(Transaction) override { return {}; }
  void DropSecretByName(const std::string&, duckdb::OnEntryNotFound, Transaction) override {}
  duckdb::unique_ptr<SecretEntry> GetSecretByName(const std::string&, Transaction) override {
    return nullptr;
  }
};

// With its recipe for a refresh, httpfs would store a new secret in the worker for good.
std::string serialize(const duckdb::BaseSecret& secret) {
  auto copy = static_cast<const duckdb::KeyValueSecret&>(secret);
  copy.secret_map.erase("refresh_info");
  return serialize_with_duckdb([&](auto& out) { copy.Serialize(out); });
}

// DuckDB has one proxy for the whole database, but a secret can name another.
std::optional<std::string> proxy_as_secret(ClientContext& head, bool with_password) {
  duckdb::KeyValueSecret secret({}, "http", "config", "~proxy");  // loses a tie by its name
  for (const std::string name : {"http_proxy", "http_proxy_username", "http_proxy_password"}) {
    const std::string value = setting_text(head, name);
    if (value.empty()) break;
    if (with_password || name == "http_proxy") secret.secret_map[name] = value;
  }
  return secret.secret_map.empty() ? std::nullopt : std::optional(serialize(secret));
}

bool is_for_storage(const std::string& setting) {
  return setting.starts_with("s3_") || setting.starts_with("http_") ||
         std::ranges::count(kOtherSettings, setting) > 0;
}

std::vector<Environment::Setting> storage_settings(ClientContext& head, bool with_keys) {
  const bool with_global_s3 = setting_text(head, "enable_global_s3_configuration") == "true";
  std::vector<Environment::Setting> settings;
  for (const auto& [name, option] : head.db->config.GetExtensionSettings()) {
    const bool is_s3 = name.starts_with("s3_");
    if (!is_for_storage(name)) continue;
    if (!with_keys && std::ranges::count(kKeySettings, name) > 0) continue;
    Value value;
    auto found = head.TryGetCurrentSetting(name, value);
    // What the head leaves at its default, a worker may have set for itself.
    if (!found || Value::NotDistinctFrom(value, option.default_value)) continue;
    if (!is_s3 || with_global_s3 || found.GetScope() != duckdb::SettingScope::GLOBAL)
      settings.push_back({name, value});
  }
  return settings;
}

// By the type of secret that they need beside those of httpfs, which may be none.
using Urls = std::map<std::string, std::vector<std::string>>;

Urls urls_of(const Stage& stage) {
  Urls urls;
  for_each_node(stage.fragment, [&](const Plan& node) {
    if (const auto* scan = node->as<Scan>()) {
      for (auto& url : scan->table->urls())
        urls[scan->table->secret_type()].push_back(std::move(url));
    }
    if (const auto* custom = node->as<Custom>(); custom && !custom->url.empty())
      urls[custom->secret_type].push_back(custom->url);
    const auto* write = node->as<Write>();
    if (write && duckdb::FileSystem::IsRemoteFile(write->folder))
      urls[""].push_back(write->folder + "/");
  });
  return urls;
}

// Those that DuckDB would pick for one of the URLs.
std::vector<SecretEntry> secrets_for(ClientContext& head, const std::vector<std::string>& urls,
                                     const std::string& own_type) {
  std::vector<std::string> types(kSecretTypes.begin(), kSecretTypes.end());
  if (!own_type.empty()) types.push_back(own_type);
  auto& all = SecretManager::Get(head);
  const auto transaction = CatalogTransaction::GetSystemCatalogTransaction(head);
  const auto known = all.AllSecrets(transaction);
  std::vector<SecretEntry> picked;
  std::set<std::vector<int64_t>> seen;
  std::set<std::pair<std::string, std::string>> names;
  for (const auto& url : urls) {
    std::vector<int64_t> scores;
    scores.reserve(known.size());
    for (const auto& entry : known) scores.push_back(entry.secret->MatchScore(url));
    if (!seen.insert(std::move(scores)).second) continue;
    for (const std::string& type : types) {
      auto match = all.LookupSecret(transaction, url, type);
      if (match.HasMatch() &&
          names.emplace(match.secret_entry->storage_mode, match.GetSecret().GetName()).second)
        picked.push_back(*match.secret_entry);
    }
  }
  return picked;
}

}  // namespace

StorageCredentials::StorageCredentials(ClientContext& head, const Stages& stages)
    : database_(*head.db) {
  const bool shares = setting_text(head, kShareSecrets) == "true";
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    const auto urls = stages[stage].on_head ? Urls() : urls_of(stages[stage]);
    if (urls.empty()) continue;
    auto& secrets = secrets_[stage];
    if (auto proxy = proxy_as_secret(head, shares))
      secrets.push_back({.serialized = std::move(*proxy)});
    if (!shares) continue;
    for (const auto& [type, own] : urls) {
      for (const auto& entry : secrets_for(head, own, type)) {
        secrets.push_back({entry.secret->GetName(), entry.storage_mode, serialize(*entry.secret)});
        secrets.back().may_renew = committed(secrets.back()) == secrets.back().serialized;
      }
    }
  }
  if (!secrets_.empty()) settings_ = storage_settings(head, shares);
}

StorageAccess StorageCredentials::for_attempt(const std::set<size_t>& stages) const {
  StorageAccess access;
  for (const auto& [stage, secrets] : secrets_) {
    if (!stages.contains(stage)) continue;
    access.settings = settings_;
    for (const Secret& secret : secrets) {
      access.secrets.push_back(secret.may_renew ? committed(secret).value_or(secret.serialized)
                                                : secret.serialized);
    }
  }
  return access;
}

std::optional<std::string> StorageCredentials::committed(const Secret& secret) const {
  const duckdb::Connection now(database_);
  now.context->transaction.SetAutoCommit(false);
  const auto entry = SecretManager::Get(database_).GetSecretByName(
      CatalogTransaction::GetSystemCatalogTransaction(*now.context), secret.name, secret.storage);
  return entry ? std::optional(serialize(*entry->secret)) : std::nullopt;
}

void accept_storage_access(duckdb::DatabaseInstance& worker) {
  SecretManager::Get(worker).LoadSecretStorage(make_uniq<GrantedSecrets>());
}

// Not through SET, whose text could reach a log or an error.
void grant(ClientContext& task, const StorageAccess& access) {
  const auto set = [&](const std::string& name, const Value& value) {
    if (is_for_storage(name) && task.db->config.HasExtensionOption(name))
      set_for_connection(task, name, value);
  };
  auto& secrets = task.registered_state->GetOrCreate<Granted>(Granted::kKey)->secrets;
  for (const auto& bytes : access.secrets) {
    deserialize_with_duckdb(bytes, nullptr, [&](auto& in) {
      secrets.emplace_back(SecretManager::Get(task).DeserializeSecret(in));
    });
  }
  const auto has_key = [](const SecretEntry& entry) {
    return static_cast<const duckdb::KeyValueSecret&>(*entry.secret).secret_map.contains("key_id");
  };
  // A session token of the worker's own identity doesn't go with the head's key.
  if (std::ranges::any_of(secrets, has_key) ||
      std::ranges::count(access.settings, kKeySettings[0], &Environment::Setting::name) > 0)
    set("s3_session_token", "");
  for (const auto& [name, value] : access.settings) set(name, value);
}

}  // namespace scoter
