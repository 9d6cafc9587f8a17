// The allocators keep what is freed for a while, where no limit counts it.
#pragma once

#include <atomic>
#include <chrono>

#include "scoter/duckdb.hpp"

namespace scoter {

/// Each thread leaves holes in its own part of the heap.
void give_memory_back();

/// DuckDB remembers some 200,000 freed blocks of hash tables in its queues of what to spill, which
/// comes to 40 MB. This empties those queues unless a hash table exists. No task may be running.
void forget_freed_blocks(duckdb::DatabaseInstance& database);

/// Any thread may use it.
class FreedMemory {
 public:
  /// Gives it back if the process holds more than `limit`. It may be called very often.
  void keep_within(uint64_t limit);

 private:
  std::atomic<std::chrono::steady_clock::time_point> next_look_;
};

}  // namespace scoter
