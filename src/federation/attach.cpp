// ATTACH and CREATE SECRET for a type of source.
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/secret/secret_manager.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>
#include <duckdb/storage/storage_extension.hpp>

#include "federation/catalog.hpp"

namespace scoter {
namespace {

using duckdb::BinderException;
using duckdb::StringUtil;

// A production database has few connections to spare.
constexpr int64_t kDefaultConnections = 4;
constexpr int64_t kMostConnections = 1000;

Credentials read_secret(ClientContext& context, const std::string& type,
                        const std::optional<std::string>& name) {
  const auto entry = duckdb::SecretManager::Get(context).GetSecretByName(
      duckdb::CatalogTransaction::GetSystemCatalogTransaction(context),
      name.value_or("__default_" + type));
  if (!entry && !name) return {};
  // Secrets for DuckDB's own extension have the same fields.
  if (!entry ||
      (entry->secret->GetType() != type && "scoter_" + entry->secret->GetType() != type)) {
    throw BinderException("There is no secret \"%s\" of the type %s", name.value_or(""), type);
  }
  Credentials credentials;
  for (const auto& [field, value] :
       static_cast<const duckdb::KeyValueSecret&>(*entry->secret).secret_map) {
    if (!value.IsNull()) credentials[StringUtil::Lower(field)] = value.ToString();
  }
  return credentials;
}

duckdb::unique_ptr<duckdb::BaseSecret> create_secret(ClientContext&,
                                                     duckdb::CreateSecretInput& input) {
  auto secret =
      make_uniq<duckdb::KeyValueSecret>(input.scope, input.type, input.provider, input.name);
  for (const auto& [field, value] : input.options)
    secret->secret_map[StringUtil::Lower(field)] = value;
  secret->redact_keys = {"password", "passwd", "sslpassword", "token", "secret"};
  return secret;
}

class SourceType final : public duckdb::StorageExtensionInfo {
 public:
  SourceType(std::string name, SourceFactory factory)
      : name_(std::move(name)), factory_(std::move(factory)) {}

  duckdb::unique_ptr<duckdb::Catalog> attach(ClientContext& context,
                                             duckdb::AttachedDatabase& database,
                                             const std::string& name, const std::string& text,
                                             const duckdb::AttachOptions& options) {
    if (!duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context)) {
      throw duckdb::PermissionException(
          "Sources can't be attached while enable_external_access is off");
    }
    // Without AS, DuckDB names the database after its path, password and all.
    if (text.find(name) != std::string::npos && name.find_first_of("=@:") != std::string::npos) {
      throw BinderException("Name this source: ATTACH '…' AS name (TYPE %s)", name_);
    }
    std::optional<std::string> secret;
    int64_t cap = kDefaultConnections;
    for (const auto& [option, given] : options.options) {
      Value value = given;
      if (StringUtil::CIEquals(option, "secret")) {
        secret = value.ToString();
      } else if (!StringUtil::CIEquals(option, "max_connections")) {
        throw BinderException("A source takes the options SECRET and MAX_CONNECTIONS, not %s",
                              option);
      } else {
        cap = !value.IsNull() && value.DefaultTryCastAs(LogicalTypeId::BIGINT)
                  ? value.GetValue<int64_t>()
                  : 0;
      }
    }
    if (cap < 1 || cap > kMostConnections)
      throw BinderException("MAX_CONNECTIONS must be from 1 to %d", kMostConnections);
    const Attachment attachment{name,
                                pool_for(name, {text, read_secret(context, name_, secret), cap})};
    attachment.use(context, [](SourceConnection&) {});
    return make_catalog(database, name_, attachment.pool);
  }

 private:
  using Identity = std::tuple<std::string, Credentials, int64_t>;

  std::shared_ptr<Pool> pool_for(const std::string& name, const Identity& identity) {
    const auto& [text, credentials, cap] = identity;
    std::shared_ptr<Source> source;
    try {
      source = factory_(text, credentials);
    } catch (const std::exception& error) {
      throw duckdb::IOException("Source \"%s\": %s", name, duckdb::ErrorData(error).RawMessage());
    }
    const std::scoped_lock lock(mutex_);
    std::erase_if(pools_, [](const auto& entry) { return entry.second.expired(); });
    // The same relative path may mean another file by now.
    auto& known = pools_[{identity, source->describe()}];
    auto pool = known.lock();
    if (!pool) known = pool = std::make_shared<Pool>(std::move(source), cap);
    return pool;
  }

  std::string name_;
  SourceFactory factory_;
  std::mutex mutex_;
  std::map<std::pair<Identity, std::string>, std::weak_ptr<Pool>> pools_;
};

}  // namespace

void add_source_type(duckdb::DatabaseInstance& database, const std::string& type,
                     SourceFactory factory, const std::vector<std::string>& secret_fields) {
  if (duckdb::StorageExtension::Find(database.config, type)) {
    throw duckdb::InvalidInputException("There is already a type of database '%s'", type);
  }
  auto extension = duckdb::make_shared_ptr<duckdb::StorageExtension>();
  extension->storage_info = duckdb::make_shared_ptr<SourceType>(type, std::move(factory));
  extension->attach = [](auto info, ClientContext& context, duckdb::AttachedDatabase& attached,
                         const std::string& name, duckdb::AttachInfo& statement,
                         duckdb::AttachOptions& options) {
    return static_cast<SourceType&>(*info).attach(context, attached, name, statement.path, options);
  };
  extension->create_transaction_manager = [](auto, duckdb::AttachedDatabase& attached,
                                             duckdb::Catalog&) {
    return make_transactions(attached);
  };
  duckdb::StorageExtension::Register(database.config, type, std::move(extension));
  if (secret_fields.empty()) return;

  duckdb::SecretType secret_type{
      type, duckdb::KeyValueSecret::Deserialize<duckdb::KeyValueSecret>, "config", {}};
  duckdb::CreateSecretFunction function{type, "config", create_secret, {}};
  for (const auto& field : secret_fields) function.named_parameters[field] = LogicalTypeId::VARCHAR;
  auto& secrets = duckdb::SecretManager::Get(database);
  secrets.RegisterSecretType(secret_type);
  secrets.RegisterSecretFunction(std::move(function), duckdb::OnCreateConflict::ERROR_ON_CONFLICT);
}

}  // namespace scoter
