#pragma once

#include <string>

namespace scoter {

/// Scoter's and DuckDB's versions. Plans and pages have no stable format, so every process of a
/// cluster must report the same.
std::string wire_version();

}  // namespace scoter
