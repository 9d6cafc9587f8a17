#pragma once

#include <cstdint>
#include <string>

namespace scoter {

/// A file as the head sees it. Another machine may have another at that path, or none.
struct LocalFile {
  std::string path;
  uint64_t bytes = 0;
  int64_t modified_nanoseconds = 0;
};

}  // namespace scoter
