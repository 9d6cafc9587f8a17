// Parquet's runs of repeated or packed numbers, kept as they are, so that any one can be looked up.
#pragma once

#include <bit>
#include <vector>

#include "sources/files/parquet/padded.hpp"

namespace scoter {

/// Ascending, and without repeats unless that is said.
using Places = std::span<const uint32_t>;

inline bool has_no_gaps(Places places) { return places.back() - places[0] + 1 == places.size(); }

/// For each value of a column, which of its entries that is.
class EntryNumbers {
 public:
  void clear();
  /// Those of a page with a dictionary of `limit` entries.
  void add_coded(Padded page, uint32_t count, uint32_t limit);
  /// `first`, and each next one `step` more.
  void add_sequence(uint32_t first, uint32_t step, uint32_t count);

  void read(uint32_t first, std::span<uint32_t> numbers) const;
  /// The values may repeat.
  void pick(Places values, uint32_t* numbers) const;

 private:
  struct Run {
    const uint8_t* packed;  // null for a sequence
    uint32_t first;
    uint32_t end;
    uint32_t base;
    uint32_t step;  // or the bits of each packed one
  };

  const Run* run_of(uint32_t value) const;

  std::vector<Run> runs_;
  uint32_t count_ = 0;
  uint32_t limit_ = 0;
};

/// Which rows of a column have a value.
class Presence {
 public:
  void reset(uint32_t rows);
  /// Takes a page's definition levels, and gives how many of its rows have one.
  uint32_t add_levels(Padded levels, uint32_t rows);
  void add_present(uint32_t rows);
  void finish();

  bool has_nulls() const { return present_ < rows_; }
  uint32_t has(uint32_t row) const { return (words_[row / kBits] >> (row % kBits)) & 1U; }
  uint32_t values_before(uint32_t row) const;
  /// For the rows from `first` on: the next of `values` for each that has one, and `none` if not.
  /// It may load four values past the last.
  void spread(uint32_t first, const uint32_t* values, uint32_t none,
              std::span<uint32_t> rows) const;

 private:
  static constexpr uint32_t kBits = 64;

  std::vector<uint64_t> words_;
  std::vector<uint32_t> before_;  // each word
  uint32_t rows_ = 0;
  uint32_t present_ = 0;

  class Appender;
};

inline uint32_t Presence::values_before(uint32_t row) const {
  const uint64_t earlier = words_[row / kBits] & ((uint64_t{1} << (row % kBits)) - 1);
  return before_[row / kBits] + static_cast<uint32_t>(std::popcount(earlier));
}

}  // namespace scoter
