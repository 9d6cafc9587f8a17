#pragma once

#include "base/background_call.hpp"

namespace scoter {

inline void obey_interrupt(const ClientContext& context) {
  if (context.interrupted) throw duckdb::InterruptException();
}

/// Asks until `is_over`, at first often. Neither a lock of another process nor a store can wake a
/// thread that must also see an interrupt.
inline void poll_until(const ClientContext& context, std::chrono::milliseconds longest_pause,
                       const std::function<bool()>& is_over) {
  for (std::chrono::milliseconds pause{1}; !is_over(); pause = std::min(2 * pause, longest_pause)) {
    for (auto left = pause; left.count() > 0; left -= kCancelCheck) {
      obey_interrupt(context);
      std::this_thread::sleep_for(std::min(left, kCancelCheck));
    }
  }
}

}  // namespace scoter
