// ATTACH and CREATE SECRET for a type of source.
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/settings.hpp>
#include <duckdb/parser/parsed_data/attach_info.hpp>
#include <duckdb/storage/storage_extension.hpp>

#include "base/background_call.hpp"
#include "base/secrets.hpp"
#include "base/timeout.hpp"
#include "sources/databases/catalog/catalog.hpp"
#include "sources/databases/driver/connection_text.hpp"

namespace scoter {
namespace {

using duckdb::BinderException;
using duckdb::StringUtil;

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
  return fields_of(*entry->secret);
}

struct Options {
  std::optional<std::string> secret;
  std::optional<size_t> cap;
  ColumnTypes types;
};

Options read_options(ClientContext& context, const duckdb::AttachOptions& given) {
  Options options;
  for (const auto& [name, value] : given.options) {
    if (StringUtil::CIEquals(name, "secret")) {
      options.secret = value.ToString();
    } else if (StringUtil::CIEquals(name, "column_types")) {
      options.types = ColumnTypes(context, value);
    } else if (StringUtil::CIEquals(name, "max_connections")) {
      Value number = value;
      const bool is_number = !number.IsNull() && number.DefaultTryCastAs(LogicalTypeId::BIGINT);
      const int64_t cap = is_number ? number.GetValue<int64_t>() : 0;
      if (cap < 1 || cap > kMostConnections)
        throw BinderException("MAX_CONNECTIONS must be from 1 to %d", kMostConnections);
      options.cap = cap;
    } else {
      throw BinderException(
          "A source takes the options READ_ONLY, SECRET, MAX_CONNECTIONS and COLUMN_TYPES, not %s",
          name);
    }
  }
  return options;
}

class SourceType final : public duckdb::StorageExtensionInfo {
 public:
  SourceType(std::string name, SourceFactory factory)
      : name_(std::move(name)), factory_(std::move(factory)) {}

  duckdb::unique_ptr<duckdb::Catalog> attach(ClientContext& context,
                                             duckdb::AttachedDatabase& database,
                                             const std::string& name, const std::string& text,
                                             const duckdb::AttachOptions& given) {
    if (!duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context)) {
      throw duckdb::PermissionException(
          "Sources can't be attached while enable_external_access is off");
    }
    // Without AS, DuckDB names the database after a part of the text, which may be the password.
    const bool is_from_text =
        text.find_first_of("=@:") != std::string::npos &&
        name == duckdb::AttachedDatabase::ExtractDatabaseName(text, context.db->GetFileSystem());
    Options options = read_options(context, given);
    Credentials credentials = read_secret(context, name_, options.secret);
    std::shared_ptr<Source> source;
    try {
      source = make_source(text, credentials, options.secret.has_value());
    } catch (const std::exception& error) {
      throw duckdb::IOException("Source%s: %s", is_from_text ? "" : " \"" + name + "\"",
                                duckdb::ErrorData(error).RawMessage());
    }
    const bool is_harmless = name.find_first_of("=@:") == std::string::npos &&
                             source->describe().find(name) != std::string::npos;
    if (is_from_text && !is_harmless)
      throw BinderException("Name this source: ATTACH '…' AS name (TYPE %s)", name_);
    const size_t cap = options.cap.value_or(source->usual_connections());
    // The same relative path may mean another file by now.
    const Attachment attachment{name, pool_for({text, source->describe(), credentials, cap,
                                                given.access_mode == duckdb::AccessMode::READ_ONLY},
                                               source)};
    within_timeout(context,
                   [&] { attachment.use(interruption_of(context), [](SourceConnection&) {}); });
    return make_catalog(database, name_, attachment.pool, std::move(options.types));
  }

 private:
  using Identity = std::tuple<std::string, std::string, Credentials, size_t, bool>;

  // A secret that nobody named doesn't apply to another server.
  std::shared_ptr<Source> make_source(const std::string& text, Credentials& credentials,
                                      bool is_named) const try {
    return factory_(text, credentials);
  } catch (const OtherServer&) {
    if (is_named) throw;
    credentials.clear();
    return factory_(text, credentials);
  }

  std::shared_ptr<Pool> pool_for(const Identity& identity, const std::shared_ptr<Source>& source) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(pools_, [](const auto& entry) { return entry.second.expired(); });
    auto& known = pools_[identity];
    auto pool = known.lock();
    if (!pool)
      known = pool =
          std::make_shared<Pool>(source, std::get<size_t>(identity), std::get<bool>(identity));
    return pool;
  }

  std::string name_;
  SourceFactory factory_;
  std::mutex mutex_;
  std::map<Identity, std::weak_ptr<Pool>> pools_;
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
  if (!secret_fields.empty()) add_secret_type(database, type, secret_fields);
}

}  // namespace scoter
