#pragma once

#include <chrono>
#include <condition_variable>
#include <ctime>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Adds up the CPU time that DuckDB's threads spend on one connection's queries.
class CpuClock : public duckdb::ClientContextState {
 public:
  void OnTaskStart(ClientContext&) override { nanoseconds_ -= thread_time().count(); }
  void OnTaskStop(ClientContext&) override {
    nanoseconds_ += thread_time().count();
    ++stops_;
    stopped_.notify_all();
  }

  /// For what another process has done for the query.
  void add(std::chrono::duration<double> time) {
    nanoseconds_ += std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
  }

  /// How often one of those threads has put down a piece of work.
  uint64_t stops() const { return stops_; }

  /// DuckDB tells nobody when new work is queued, so this also gives up after a moment.
  void wait_for_a_stop(uint64_t after) {
    std::unique_lock lock(mutex_);
    stopped_.wait_for(lock, std::chrono::milliseconds(1), [&] { return stops_ != after; });
  }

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
  std::atomic<uint64_t> stops_ = 0;
  std::mutex mutex_;
  std::condition_variable stopped_;
};

}  // namespace scoter
