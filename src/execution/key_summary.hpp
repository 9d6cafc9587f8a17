#pragma once

#include "plan/key_set.hpp"
#include "scoter/operators.hpp"

namespace scoter {

/// What a stage, or one of its tasks, wrote in a key column: enough to rule out many other keys.
struct KeySummary {
  /// A Bloom filter of more keys misses the CPU's cache too often to pay.
  static constexpr uint64_t kMostHashes = uint64_t{8} << 20U;

  size_t stage = 0;
  size_t key = 0;
  uint64_t rows = 0;  // that aren't NULL
  bool has_null = false;
  // For an integer key: the range, and all values if they are few.
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  std::optional<std::set<int64_t>> few;
  bool has_hashes = false;  // whether those of all keys lie beside the pages, for a Bloom filter

  /// Takes a flat vector.
  void add(Vector& keys, idx_t count);
  void merge(const KeySummary& other);
  /// Whether there are about as many keys as numbers in their range, which then tells as much as a
  /// Bloom filter would.
  bool fills_its_range() const;
};

/// With a byte or two for each key, at most 4% of other keys pass.
class BloomFilter {
 public:
  /// Enough of DuckDB's hash for the largest filter.
  using Hash = uint32_t;

  explicit BloomFilter(uint64_t keys);

  /// Takes hashes, one after the other.
  void add(std::string_view hashes);
  /// Gives up the room that repeated keys have left empty.
  void shrink();
  /// Becomes the filter that has these bytes.
  void assign(std::string_view bytes);
  std::string_view bytes() const;

  bool may_hold(Hash hash) const {
    return (words_[hash & (words_.size() - 1)] & bits_of(hash)) == bits_of(hash);
  }

 private:
  // Four bits in one word, so that a lookup costs one miss of the cache.
  static uint64_t bits_of(Hash hash) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const uint64_t mixed = hash * kGoldenRatio;
    const auto bit = [&](unsigned shift) { return uint64_t{1} << ((mixed >> shift) & 63U); };
    return bit(40) | bit(46) | bit(52) | bit(58);
  }

  std::vector<uint64_t> words_;  // a power of two
};

/// All that a key filter goes by.
struct FilterKeys {
  KeySummary summary;
  std::shared_ptr<const BloomFilter> bloom;  // null if the keys are too many, or fill their range
  std::shared_ptr<const KeySet> exact;       // in its place, if the worker has the rows themselves
};

}  // namespace scoter
