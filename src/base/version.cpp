#include "base/version.hpp"

#include <duckdb.h>

namespace scoter {

std::string wire_version() {
  return std::string("Scoter " SCOTER_VERSION " on DuckDB ") + duckdb_library_version();
}

}  // namespace scoter
