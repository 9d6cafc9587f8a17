#include "base/version.hpp"

#include <duckdb.h>

#include "scoter/version.hpp"

namespace scoter {

static_assert(std::string_view(kVersion) == SCOTER_VERSION);

std::string wire_version() {
  return std::string("Scoter " SCOTER_VERSION " on DuckDB ") + duckdb_library_version();
}

bool is_duckdb_1_5_1() { return std::string_view(duckdb_library_version()) == "v1.5.1"; }

}  // namespace scoter
