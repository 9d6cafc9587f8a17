#pragma once

#include <chrono>
#include <ctime>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Adds up the CPU time that DuckDB's threads spend on one connection's queries.
class CpuClock : public duckdb::ClientContextState {
 public:
  void OnTaskStart(ClientContext&) override { nanoseconds_ -= thread_time().count(); }
  void OnTaskStop(ClientContext&) override { nanoseconds_ += thread_time().count(); }

  /// The time since the last call. No query may be running.
  double take_seconds() {
    return std::chrono::duration<double>(std::chrono::nanoseconds(nanoseconds_.exchange(0)))
        .count();
  }

 private:
  static std::chrono::nanoseconds thread_time() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
  }

  std::atomic<int64_t> nanoseconds_ = 0;
};

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace scoter
