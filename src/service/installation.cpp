#include "service/installation.hpp"

#include <dlfcn.h>

#include "scoter/duckdb.hpp"
#include "scoter/scoter.hpp"

namespace scoter {
namespace {

std::filesystem::path find_prefix() noexcept {
  static constexpr char kInsideTheLibrary = 0;
  Dl_info library{};
  dladdr(&kInsideTheLibrary, &library);
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path().parent_path();
}

// Found at load time: the library's path may be relative, and the host may change its folder later.
const std::filesystem::path kPrefix = find_prefix();

}  // namespace

std::filesystem::path installation_prefix() { return kPrefix; }

std::optional<std::filesystem::path> httpfs_path() {
  const auto file = kPrefix / "duckdb/extensions" / duckdb::DuckDB::LibraryVersion() /
                    duckdb::DuckDB::Platform() / "httpfs.duckdb_extension";
  return exists(file) ? std::optional(file) : std::nullopt;
}

}  // namespace scoter
