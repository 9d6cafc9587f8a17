#include "execution/key_summary.hpp"

#include <bit>

#include "plan/plain_keys.hpp"

namespace scoter {
namespace {

// A longer list no longer rules out row groups that the range doesn't.
constexpr size_t kMostListed = 64;
// With a byte or two for each key, at most 4% of other keys pass. A filter larger than this misses
// the CPU's cache too often to pay, and the head receives one from each task.
constexpr uint64_t kMostBloomBytes = uint64_t{8} << 20U;
constexpr uint64_t kMostBytesOfAllTasks = uint64_t{128} << 20U;
constexpr uint64_t kLeastBloomBytes = 512;

}  // namespace

KeySummary KeySummary::sized_for(const LogicalType& type, uint64_t rows, size_t tasks) {
  KeySummary summary;
  if (is_integer_key(type)) summary.few.emplace();
  const uint64_t bytes = std::bit_ceil(std::max(kLeastBloomBytes, rows * tasks));
  if (bytes <= kMostBloomBytes && bytes * tasks <= kMostBytesOfAllTasks)
    summary.bloom.resize(bytes);
  return summary;
}

void KeySummary::add(Vector& keys, idx_t count) {
  const auto& validity = duckdb::FlatVector::Validity(keys);
  const idx_t valid = validity.CountValid(count);
  rows += valid;
  has_null |= valid < count;
  if (is_integer_key(keys.GetType())) {
    std::vector<int64_t> numbers(count);
    read_integers(keys, numbers);
    for (idx_t row = 0; row < count; ++row) {
      if (!validity.RowIsValid(row)) continue;
      least = std::min(least, numbers[row]);
      most = std::max(most, numbers[row]);
      if (few && few->insert(numbers[row]).second && few->size() > kMostListed) few.reset();
    }
  }
  if (bloom.empty()) return;
  Vector hashes(LogicalTypeId::UBIGINT, count);
  duckdb::VectorOperations::Hash(keys, hashes, count);
  for (const auto hash : std::span(duckdb::FlatVector::GetData<duckdb::hash_t>(hashes), count)) {
    const uint64_t value = word(hash) | bits_of(hash);
    std::memcpy(&bloom[offset_of(hash)], &value, sizeof value);
  }
}

const KeySummary* summary_for(const KeyFilter& filter, std::span<const KeySummary> summaries) {
  const auto found = std::ranges::find_if(summaries, [&](const KeySummary& summary) {
    return summary.stage == filter.stage && summary.key == filter.key;
  });
  if (found == summaries.end()) return nullptr;
  const size_t bytes = found->bloom.size();
  if (bytes > 0 && (bytes < kLeastBloomBytes || !std::has_single_bit(bytes)))
    throw duckdb::IOException("a message from the cluster is damaged");
  return &*found;
}

// A word's place is the low bits of a hash, so a smaller filter, repeated, is a larger one.
void KeySummary::merge(const KeySummary& other) {
  rows += other.rows;
  has_null |= other.has_null;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
  if (few && other.few) few->insert(other.few->begin(), other.few->end());
  if (!other.few || (few && few->size() > kMostListed)) few.reset();
  if (other.bloom.empty()) bloom.clear();
  if (bloom.empty()) return;
  while (bloom.size() < other.bloom.size()) bloom += bloom;
  const auto either = [](char a, char b) {
    return static_cast<char>(static_cast<uint8_t>(a) | static_cast<uint8_t>(b));
  };
  for (auto part = bloom.begin(); part != bloom.end();)
    part = std::ranges::transform(other.bloom, std::span(part, bloom.end()), part, either).out;
}

}  // namespace scoter
