#pragma once

#include "scoter/operators.hpp"

namespace scoter {

/// What a stage, or one of its tasks, wrote in a key column: enough to rule out most other keys.
struct KeySummary {
  size_t stage = 0;
  size_t key = 0;
  uint64_t rows = 0;  // that aren't NULL
  bool has_null = false;
  // For an integer key: the range, and all values if they are few.
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  std::optional<std::set<int64_t>> few;
  std::string bloom;  // a power of two of 64-bit words; empty if the keys are too many

  /// For one of `tasks`, which is about to add `rows` keys.
  static KeySummary sized_for(const LogicalType& type, uint64_t rows, size_t tasks);

  /// Takes a flat vector.
  void add(Vector& keys, idx_t count);
  void merge(const KeySummary& other);
  bool may_hold(duckdb::hash_t hash) const { return (word(hash) & bits_of(hash)) == bits_of(hash); }

  // Four bits in one word, so that a lookup costs one miss of the cache.
  static uint64_t bits_of(duckdb::hash_t hash) {
    const auto bit = [&](unsigned shift) { return uint64_t{1} << ((hash >> shift) & 63U); };
    return bit(40) | bit(46) | bit(52) | bit(58);
  }
  size_t offset_of(duckdb::hash_t hash) const {
    return (hash * sizeof(uint64_t)) & (bloom.size() - 1);
  }
  uint64_t word(duckdb::hash_t hash) const {
    uint64_t value = 0;
    std::memcpy(&value, &bloom[offset_of(hash)], sizeof value);
    return value;
  }
};

/// Null if there is none.
const KeySummary* summary_for(const KeyFilter& filter, std::span<const KeySummary> summaries);

}  // namespace scoter
