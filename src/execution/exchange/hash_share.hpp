// Which partition a hash belongs to. Partitions are equal stretches of one line, whatever their
// count, so those of one count lie in few of another.
#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// DuckDB's hash tables use the hash's own bits. If those chose the partition too, each task would
/// fill only a corner of its table.
inline uint32_t partition_of(duckdb::hash_t hash, size_t partitions) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return static_cast<uint32_t>((((hash * kGoldenRatio) >> 32U) * partitions) >> 32U);
}

/// The hashes of one task among so many.
struct HashShare {
  size_t task = 0;
  size_t tasks = 1;

  bool operator==(const HashShare&) const = default;

  /// Those of `count` partitions that have any of them.
  IndexRange partitions(size_t count) const {
    return {task * count / tasks, (((task + 1) * count) + tasks - 1) / tasks};
  }
  /// Whether those have no others.
  bool fills_its_partitions(size_t count) const {
    return task * count % tasks == 0 && (task + 1) * count % tasks == 0;
  }
};

/// The rows of `input` that a shuffle on these keys would bring to the share's task.
OwnedOperator keep_share(OwnedOperator input, const std::vector<Distribution::Holder>& keys,
                         HashShare share);

}  // namespace scoter
