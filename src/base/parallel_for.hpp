#pragma once

#include <future>

#include "scoter/duckdb.hpp"

namespace scoter {

constexpr size_t kRequestsAtOnce = 32;

/// Calls `request` with each number below `count`, on enough threads to hide a store's latency.
/// After an error it starts no more, and throws it once the others have ended.
inline void side_by_side(size_t count, const std::function<void(size_t)>& request) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    try {
      for (size_t own = next++; own < count; own = next++) request(own);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads(std::min(count, kRequestsAtOnce));
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) thread.get();
}

}  // namespace scoter
