#pragma once

#include <cstdint>
#include <string>

namespace scoter {

/// One row of `scoter_remote_queries()`.
struct RemoteRecord {
  std::string source;
  std::string sql;
  uint64_t rows = 0;
};

}  // namespace scoter
