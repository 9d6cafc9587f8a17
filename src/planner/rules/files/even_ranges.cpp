#include "planner/rules/files/even_ranges.hpp"

namespace scoter {
namespace {

// A shuffle would cost more than the longest task's lead over the others.
constexpr double kMostOverShare = 1.3;

// A wide shuffle costs more for each row, and its tasks have too few row groups to be even.
double further_lead_among(size_t ranges) {
  return std::clamp((static_cast<double>(ranges) - 8) / 64, 0.0, 0.7);
}

}  // namespace

std::vector<Value> even_bounds(const Extents& extents, size_t ranges) {
  const auto is_less = is_less_with_null_first;
  std::map<Value, Extent, decltype(&is_less_with_null_first)> starting(is_less);
  uint64_t total = 0;
  for (const Extent& piece : extents.pieces) {
    Extent& all = starting[piece.least];
    if (all.most.IsNull() || is_less(all.most, piece.most)) all.most = piece.most;
    all.bytes += piece.bytes;
    total += piece.bytes;
  }
  std::vector<Value> bounds;
  uint64_t before = 0;
  Value reached;
  for (const auto& [least, all] : starting) {
    const bool is_past = (before + (all.bytes / 2)) * ranges >= total * (bounds.size() + 1);
    if (before > 0 && is_past && bounds.size() + 1 < ranges) {
      // A key in two row groups goes with the first. A reader soon has the start of the second,
      // but would have to unpack all of the first to reach its end.
      const bool goes_on =
          least.type().IsIntegral() && !is_less(reached, least) && is_less(least, all.most);
      Value bound = goes_on ? Value::Numeric(least.type(), least.GetValue<int64_t>() + 1) : least;
      if (bounds.empty() || is_less(bounds.back(), bound)) bounds.push_back(std::move(bound));
    }
    before += all.bytes;
    reached = all.most;
  }
  return bounds;
}

bool is_even(const Extents& extents, const std::vector<Value>& bounds, size_t ranges,
             uint64_t bytes_beside) {
  std::vector<uint64_t> loads(bounds.size() + 1);
  uint64_t total = 0;
  for (const Extent& piece : extents.pieces) {
    for (size_t i = range_of(piece.least, bounds); i <= range_of(piece.most, bounds); ++i)
      loads[i] += piece.bytes;
    total += piece.bytes;
  }
  return total > 0 &&
         static_cast<double>(std::ranges::max(loads) * ranges) <=
             (kMostOverShare * static_cast<double>(total)) +
                 (further_lead_among(ranges) * static_cast<double>(total + bytes_beside));
}

}  // namespace scoter
