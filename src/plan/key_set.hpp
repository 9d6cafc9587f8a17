// The exact keys of a join's side, as a bit for each integer of their range.
#pragma once

#include "plan/plain_keys.hpp"

namespace scoter {

class KeySet {
 public:
  /// Whether the bits for so many keys cost less than looking those up.
  static bool is_worth_it(IntegerRange range, uint64_t keys);

  explicit KeySet(IntegerRange range);

  void add(int64_t key) { words_[place_of(key) / kBits] |= uint64_t{1} << (place_of(key) % kBits); }
  /// Clears `passes` for the keys that it lacks.
  void test(std::span<const int64_t> keys, uint8_t* passes) const;

  /// Whether an integer key is one of them. The set must outlive the expression.
  OwnedExpression condition_on(OwnedExpression key) const;
  /// The set, if `condition` is that for a column.
  static const KeySet* tested_by(const Expression& condition);

 private:
  static constexpr uint64_t kBits = 64;

  uint64_t place_of(int64_t key) const {
    return static_cast<uint64_t>(key) - static_cast<uint64_t>(least_);
  }

  int64_t least_;
  uint64_t beyond_;  // the place of a bit that is never set
  std::vector<uint64_t> words_;
};

}  // namespace scoter
