#include "cluster/worker/freed_memory.hpp"

#include <malloc.h>
#include <unistd.h>

#include <fstream>

#include "scoter/duckdb.hpp"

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

}  // namespace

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
