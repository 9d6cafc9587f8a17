#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Whether workers can reach it. Other file systems, such as those of a Python program, exist only
/// in the head.
inline bool is_for_httpfs(ClientContext& context, std::string_view url) {
  constexpr std::array kSchemes{"s3", "s3a", "s3n", "r2", "gs", "gcs", "http", "https"};
  return context.db->ExtensionIsLoaded("httpfs") &&
         std::ranges::count(kSchemes, url.substr(0, url.find("://"))) > 0;
}

}  // namespace scoter
