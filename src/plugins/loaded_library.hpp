#pragma once

#include <set>
#include <string>

namespace scoter {

/// A library that a head has loaded, as it tells its workers.
struct LoadedLibrary {
  std::string path;
  std::string checksum;
  std::set<std::string> parts;  // that tasks may need, as in "operator 'name'"
};

}  // namespace scoter
