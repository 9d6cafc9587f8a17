#include "execution/splitters.hpp"

#include "plan/sort_keys.hpp"

namespace scoter {
namespace {

// The start of a key is a bound too, if a less even one.
constexpr size_t kMostSplitterBytes = 1024;

}  // namespace

Splitter Splitter::of(DataChunk& rows, idx_t row, const Sampling& sampling, double position) {
  DataChunk one;
  one.InitializeEmpty(rows.GetTypes());
  one.Reference(rows);
  one.Slice(row, 1);
  const auto key_of = [&](size_t keys) {
    return duckdb::StringValue::Get(
               sort_keys_of(one, std::span(sampling.keys).first(keys)).GetValue(0))
        .substr(0, kMostSplitterBytes);
  };
  const size_t partition = sampling.partition_keys > 0 ? key_of(sampling.partition_keys).size() : 0;
  Splitter own{key_of(sampling.keys.size()), position, static_cast<uint32_t>(partition)};
  // Cut short there, it precedes all rows of its partition. One that just fits mustn't tie with
  // them.
  if (partition == kMostSplitterBytes) {
    own.key.pop_back();
    own.partition_bytes = 0;
  }
  return own;
}

void Sample::add(std::vector<Splitter> keys, uint64_t rows) {
  const double each = static_cast<double>(rows) / static_cast<double>(keys.size());
  for (Splitter& key : keys) weighted_.emplace_back(std::move(key), each);
  rows_ += static_cast<double>(rows);
}

std::vector<Splitter> Sample::splitters(size_t ranges) && {
  std::ranges::sort(weighted_, {},
                    [](const auto& own) { return std::tie(own.first.key, own.first.position); });
  std::vector<Splitter> found;
  double before = 0;
  for (const auto& [key, rows] : weighted_) {
    while (found.size() + 1 < ranges &&
           before * static_cast<double>(ranges) >= rows_ * static_cast<double>(found.size() + 1))
      found.push_back(key);
    before += rows;
  }
  return found;
}

}  // namespace scoter
