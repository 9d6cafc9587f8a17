#include "service/database.hpp"

#include <filesystem>

#include "base/text.hpp"
#include "scoter/scoter.hpp"

namespace scoter {
namespace {

// httpfs takes options from a URL's query, so `s3://allowed/x?s3_endpoint=…` would lead anywhere.
// DuckDB asks every file system about every path, and this one takes none.
class WithoutUrlOptions final : public duckdb::FileSystem {
 public:
  std::string GetName() const override { return "WithoutUrlOptions"; }
  bool CanHandleFile(const std::string& path) override {
    if (!IsRemoteFile(path)) return false;
    refuse_to_climb(path);
    if (!path.starts_with("http") && path.find('?') != std::string::npos)
      throw duckdb::PermissionException(
          "Where --allow applies, a store's URL can't hold a `?`. Put its options in a secret");
    return false;
  }
};

}  // namespace

duckdb::DuckDB open_with_httpfs(const std::string& path, duckdb::DBConfig& config,
                                bool allows_unsigned) {
  config.SetOptionByName("allow_unsigned_extensions", Value::BOOLEAN(true));
  duckdb::DuckDB database(path.empty() ? nullptr : path.c_str(), &config);
  duckdb::Connection(database).Query(
      "LOAD " + Value(httpfs_path().value_or("httpfs").string()).ToSQLString());
  database.instance->config.SetOptionByName("allow_unsigned_extensions",
                                            Value::BOOLEAN(allows_unsigned));
  return duckdb::DuckDB(*database.instance);
}

void refuse_to_climb(const std::string& url) {
  if (climbs(url))
    throw duckdb::PermissionException("Where --allow applies, a URL can't hold `..`");
}

void confine(duckdb::Connection& connection, const std::vector<std::string>& folders) {
  duckdb::vector<Value> allowed;
  for (const auto& folder : folders) {
    if (!is_url(folder) && !std::filesystem::is_directory(folder))
      throw duckdb::InvalidInputException("Can't allow \"%s\": there is no such folder", folder);
    allowed.emplace_back(is_url(folder) ? folder : std::filesystem::absolute(folder).string());
  }
  // A COPY asks whether its folder is a file, and for that DuckDB wants the folder's own path.
  const std::string list = Value::LIST(LogicalTypeId::VARCHAR, std::move(allowed)).ToSQLString();
  run_statement(connection,
                std::format("SET allowed_directories = {0}; SET allowed_paths = {0}", list));
  duckdb::FileSystem::GetFileSystem(*connection.context)
      .RegisterSubSystem(make_uniq<WithoutUrlOptions>());
  // DuckDB reads stored secrets when one is first wanted, from a folder that is then out of reach.
  connection.Query("SELECT count(*) FROM duckdb_secrets()");
  run_statement(connection, "SET enable_external_access = false");
}

}  // namespace scoter
