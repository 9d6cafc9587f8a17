// Snappy makes a few bytes of each element, and the place of the next depends on this one. So a
// core mostly waits, unless it has several pages to work on side by side. No library offers that.
#pragma once

#include <vector>

#include "sources/files/parquet/padded.hpp"

namespace scoter {

class SnappyLanes {
 public:
  /// Gives where the page is going to be: in `room`, or in `compressed` if that has it as it is.
  Padded add(Padded compressed, std::span<uint8_t> room);
  void run();

  struct Lane {
    const uint8_t* in = nullptr;
    const uint8_t* in_end = nullptr;
    uint8_t* out = nullptr;
    uint8_t* out_start = nullptr;
    uint8_t* out_end = nullptr;
  };

 private:
  std::vector<Lane> waiting_;
};

}  // namespace scoter
