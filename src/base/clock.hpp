#pragma once

#include <chrono>
#include <condition_variable>
#include <stop_token>

namespace scoter {

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// For looking at something that tells nobody when it changes. Gives false at once if stopped.
inline bool next_beat(const std::stop_token& stop, std::chrono::milliseconds interval) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, interval, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace scoter
