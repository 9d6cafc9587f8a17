#include "plugins/locations.hpp"

#include <duckdb/main/settings.hpp>

#include "base/text.hpp"

namespace scoter {
namespace {

// A plug-in may take any other text for a host's name, where DuckDB takes it for a relative path.
bool is_allowed(duckdb::DBConfig& config, const std::string& location) {
  if (climbs(location)) return false;
  if (!is_url(location)) {
    return location.starts_with('/') && !location.starts_with("//") &&
           config.CanAccessFile(location, duckdb::FileType::FILE_TYPE_DIR);
  }
  const std::string place = config.SanitizeAllowedPath(location) + "/";
  return std::ranges::any_of(config.options.allowed_directories, [&](const std::string& folder) {
    return folder.find(":/") != std::string::npos && place.starts_with(folder);
  });
}

}  // namespace

Credentials enter_location(ClientContext& context, const std::string& type,
                           const std::string& location) {
  if (!duckdb::Settings::Get<duckdb::EnableExternalAccessSetting>(context)) {
    if (!is_allowed(context.db->config, location)) {
      throw duckdb::PermissionException(
          "The location for %s must be a full path or a URL, below one that is allowed", type);
    }
    // A server's file system refuses its own files.
    if (!is_url(location)) duckdb::FileSystem::GetFileSystem(context).Glob(location);
  }
  return TaskContext(context).secret(type, location);
}

}  // namespace scoter
