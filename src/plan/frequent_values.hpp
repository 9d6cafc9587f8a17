#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

/// A Misra-Gries summary. However its parts were merged, a count is too low by at most a thousandth
/// of all values, and by no more than an eighth of them divided by `wanted`.
class FrequentValues {
 public:
  explicit FrequentValues(size_t wanted) : wanted_(wanted) {}

  void add(std::string_view value, uint64_t count);
  void add_encoded(std::string_view other);
  std::string encoded() const;

  /// As many as are wanted, the most frequent first. They refer to the summary.
  std::vector<std::string_view> most_frequent() const;

 private:
  struct Hash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming): the library's name
    size_t operator()(std::string_view value) const {
      return duckdb::Hash(value.data(), value.size());
    }
  };

  size_t counters() const { return std::max<size_t>(1000, 8 * wanted_); }
  void thin_out();

  size_t wanted_;
  boost::unordered_flat_map<std::string, uint64_t, Hash, std::equal_to<>> counts_;
};

}  // namespace scoter
