#include "cluster/worker/freed_memory.hpp"

#include <malloc.h>
#include <unistd.h>

#include <duckdb/storage/buffer/buffer_pool.hpp>
#include <fstream>

namespace scoter {
namespace {

constexpr std::chrono::milliseconds kBetweenLooks{10};
// Where the memory is really in use, trying takes at most a fifth of the time.
constexpr int kPauseAfterTrying = 4;

// Without the code of its libraries.
uint64_t own_resident_bytes() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t of_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> of_files;
  return (resident - of_files) * static_cast<uint64_t>(getpagesize());
}

// Only for the names of what is protected.
struct BlockQueues : duckdb::BufferPool {
  static constexpr idx_t kCountedAtOnce = 2 * MemoryUsage::MEMORY_USAGE_CACHE_THRESHOLD;

  // The first queues are those of files and of pages. Trying to evict drops what is gone.
  static void empty_those_of_partitions(duckdb::BufferPool& pool) {
    for (const auto& queue :
         pool.*&BlockQueues::queues | std::views::drop(BLOCK_AND_EXTERNAL_FILE_QUEUE_SIZE + 1)) {
      (pool.*&BlockQueues::EvictBlocksInternal)(*queue, duckdb::MemoryTag::EXTENSION,
                                                kCountedAtOnce, /*memory_limit=*/0, nullptr);
    }
  }
};

}  // namespace

void forget_freed_blocks(duckdb::DatabaseInstance& database) {
  for (const auto& use : database.GetBufferManager().GetMemoryUsageInfo()) {
    if (use.tag == duckdb::MemoryTag::HASH_TABLE && use.size > 0) return;
  }
  BlockQueues::empty_those_of_partitions(database.GetBufferPool());
}

void give_memory_back() {
  duckdb::Allocator::FlushAll();
  malloc_trim(0);
}

void FreedMemory::keep_within(uint64_t limit) {
  const auto start = std::chrono::steady_clock::now();
  auto due = next_look_.load();
  if (start < due || !next_look_.compare_exchange_strong(due, start + kBetweenLooks)) return;
  if (own_resident_bytes() <= limit) return;
  give_memory_back();
  const auto end = std::chrono::steady_clock::now();
  next_look_ = end + kBetweenLooks + (kPauseAfterTrying * (end - start));
}

}  // namespace scoter
