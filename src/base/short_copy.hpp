#pragma once

#include <cstring>

namespace scoter {

/// memcpy, without its call for the sizes that most texts and states have. Gives the end of `to`.
inline char* copy_bytes(char* to, const char* from, size_t size) {
  const auto both_ends = [&](size_t part) {
    std::memcpy(to, from, part);
    std::memcpy(to + size - part, from + size - part, part);
  };
  if (size >= 16 && size <= 32) {
    both_ends(16);
  } else if (size >= 8 && size < 16) {
    both_ends(8);
  } else if (size >= 4 && size < 8) {
    both_ends(4);
  } else {
    std::memcpy(to, from, size);
  }
  return to + size;
}

}  // namespace scoter
