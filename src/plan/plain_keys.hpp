// Keys whose equality and order are simply those of their bytes or of a 64-bit integer.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Whole numbers, short decimals, dates and timestamps.
bool is_integer_key(const LogicalType& type);
/// Those, and text without a collation.
bool is_ordered_key(const LogicalType& type);
/// Those, and the wider integers.
bool is_hashed_key(const LogicalType& type);

/// The values of a flat vector of integer keys. That of a NULL means nothing.
void read_integers(Vector& keys, std::span<int64_t> numbers);

/// Of an integer key that isn't NULL.
int64_t integer_of(const Value& key);

/// With both of its ends.
struct IntegerRange {
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;

  IntegerRange within(IntegerRange other) const {
    return {std::max(least, other.least), std::min(most, other.most)};
  }
  double size() const {
    return std::max(static_cast<double>(most) - static_cast<double>(least) + 1, 0.0);
  }
};

/// What passes, if the filter only compares an integer key of this type with a constant.
std::optional<IntegerRange> as_range(const duckdb::TableFilter& filter, const LogicalType& type);

/// How many of the ascending `bounds` are at most `key`. It has no branch that keys could mislead.
inline size_t count_at_most(std::span<const int64_t> bounds, int64_t key) {
  if (bounds.empty()) return 0;
  size_t first = 0;
  for (size_t left = bounds.size(); left > 1; left -= left / 2)
    first += static_cast<size_t>(bounds[first + (left / 2) - 1] <= key) * (left / 2);
  return first + static_cast<size_t>(bounds[first] <= key);
}

/// Ranges of an ordered key, as the last step of a Recoding gives them. NULL lies in the first.
class Ranges {
 public:
  explicit Ranges(const std::vector<Value>& bounds);

  /// For each key of a flat vector, which of `partitions` takes its range.
  void assign(Vector& keys, size_t partitions, std::span<uint32_t> targets) const;

  static size_t partition_of(size_t range, size_t ranges, size_t partitions) {
    return range * partitions / ranges;
  }

 private:
  std::vector<int64_t> numbers_;
  std::vector<std::string> texts_;
};

}  // namespace scoter
