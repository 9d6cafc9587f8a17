#pragma once

#include <cstddef>
#include <functional>

namespace scoter {

constexpr size_t kRequestsAtOnce = 32;

/// Calls `request` with each number below `count`, on enough threads to hide a store's latency.
/// Throws the first one's error that has any, once those under way have ended.
void parallel_for(size_t count, const std::function<void(size_t)>& request);

}  // namespace scoter
