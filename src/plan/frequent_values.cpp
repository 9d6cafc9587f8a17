#include "plan/frequent_values.hpp"

#include "base/archive.hpp"

namespace scoter {

void FrequentValues::add(std::string_view value, uint64_t count) {
  counts_.try_emplace(value, 0).first->second += count;
  if (counts_.size() > 2 * counters()) thin_out();
}

// If all values are rare, some stay without a count, so that there are enough to give.
void FrequentValues::thin_out() {
  const auto all = std::views::values(counts_);
  std::vector<uint64_t> counts(all.begin(), all.end());
  const auto first_lost = counts.begin() + static_cast<ptrdiff_t>(counters());
  std::ranges::nth_element(counts, first_lost, std::greater());
  for (auto own = counts_.begin(); own != counts_.end();) {
    own->second -= std::min(own->second, *first_lost);
    if (const auto last = own++; last->second == 0 && counts_.size() > wanted_) counts_.erase(last);
  }
}

void FrequentValues::add_encoded(std::string_view other) {
  Decoder in(other);
  for (size_t left = in.read_count(); left > 0; --left) {
    const auto value = in.read<std::string>();
    add(value, in.read<uint64_t>());
  }
}

std::string FrequentValues::encoded() const { return encode(counts_); }

std::vector<std::string_view> FrequentValues::most_frequent() const {
  std::vector<std::pair<uint64_t, std::string_view>> ranked;
  ranked.reserve(counts_.size());
  for (const auto& [value, count] : counts_) ranked.emplace_back(UINT64_MAX - count, value);
  std::ranges::sort(ranked);
  const auto first = ranked | std::views::take(wanted_) | std::views::values;
  return {first.begin(), first.end()};
}

}  // namespace scoter
