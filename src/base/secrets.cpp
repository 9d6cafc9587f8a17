#include "base/secrets.hpp"

namespace scoter {
namespace {

using duckdb::StringUtil;
using Secret = duckdb::unique_ptr<duckdb::BaseSecret>;

Secret redacted(Secret secret) {
  constexpr std::array kShown{"host",       "port",    "socket",      "database", "dbname",
                              "user",       "sslmode", "sslrootcert", "sslcert",  "sslkey",
                              "ssl_mode",   "ssl_ca",  "ssl_capath",  "ssl_cert", "ssl_key",
                              "ssl_cipher", "ssl_crl"};
  auto& fields = static_cast<duckdb::KeyValueSecret&>(*secret);
  for (const std::string& field : std::views::keys(fields.secret_map)) {
    if (std::ranges::count(kShown, field) == 0) fields.redact_keys.insert(field);
  }
  return secret;
}

Secret create_secret(ClientContext&, duckdb::CreateSecretInput& input) {
  auto secret =
      make_uniq<duckdb::KeyValueSecret>(input.scope, input.type, input.provider, input.name);
  for (const auto& [field, value] : input.options)
    secret->secret_map[StringUtil::Lower(field)] = value;
  return redacted(std::move(secret));
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): as DuckDB calls it
Secret load_secret(duckdb::Deserializer& in, duckdb::BaseSecret base) {
  return redacted(duckdb::KeyValueSecret::Deserialize<duckdb::KeyValueSecret>(in, base));
}

}  // namespace

void add_secret_type(duckdb::DatabaseInstance& database, const std::string& type,
                     const std::vector<std::string>& fields) {
  duckdb::SecretType secret_type{type, load_secret, "config", {}};
  duckdb::CreateSecretFunction function{type, "config", create_secret, {}};
  for (const auto& field : fields) function.named_parameters[field] = LogicalTypeId::VARCHAR;
  auto& secrets = duckdb::SecretManager::Get(database);
  secrets.RegisterSecretType(secret_type);
  secrets.RegisterSecretFunction(std::move(function), duckdb::OnCreateConflict::ERROR_ON_CONFLICT);
}

Credentials fields_of(const duckdb::BaseSecret& secret) {
  Credentials credentials;
  for (const auto& [field, value] : static_cast<const duckdb::KeyValueSecret&>(secret).secret_map) {
    if (!value.IsNull()) credentials[StringUtil::Lower(field)] = value.ToString();
  }
  return credentials;
}

}  // namespace scoter
