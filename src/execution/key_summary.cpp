#include "execution/key_summary.hpp"

#include <bit>

#include "plan/plain_keys.hpp"

namespace scoter {
namespace {

// A longer list no longer rules out row groups that the range doesn't.
constexpr size_t kMostListed = 64;
constexpr uint64_t kLeastBloomBytes = 512;

}  // namespace

void KeySummary::add(Vector& keys, idx_t count) {
  const auto& validity = duckdb::FlatVector::Validity(keys);
  const idx_t valid = validity.CountValid(count);
  rows += valid;
  has_null |= valid < count;
  if (!is_integer_key(keys.GetType())) return;
  std::vector<int64_t> numbers(count);
  read_integers(keys, numbers);
  for (idx_t row = 0; row < count; ++row) {
    if (!validity.RowIsValid(row)) continue;
    least = std::min(least, numbers[row]);
    most = std::max(most, numbers[row]);
    if (few && few->insert(numbers[row]).second && few->size() > kMostListed) few.reset();
  }
}

void KeySummary::merge(const KeySummary& other) {
  rows += other.rows;
  has_null |= other.has_null;
  least = std::min(least, other.least);
  most = std::max(most, other.most);
  if (few && other.few) few->insert(other.few->begin(), other.few->end());
  if (!other.few || (few && few->size() > kMostListed)) few.reset();
  has_hashes = has_hashes && other.has_hashes && rows <= kMostHashes;
}

bool KeySummary::fills_its_range() const {
  const double numbers = static_cast<double>(most) - static_cast<double>(least) + 1;
  const double share = static_cast<double>(rows) / numbers;
  return least <= most && 0.95 < share && share <= 1;
}

BloomFilter::BloomFilter(uint64_t keys)
    : words_(std::bit_ceil(std::clamp(keys, kLeastBloomBytes, KeySummary::kMostHashes)) /
             sizeof(uint64_t)) {}

void BloomFilter::add(std::string_view hashes) {
  for (; hashes.size() >= sizeof(Hash); hashes.remove_prefix(sizeof(Hash))) {
    Hash hash = 0;
    std::memcpy(&hash, hashes.begin(), sizeof hash);
    words_[hash & (words_.size() - 1)] |= bits_of(hash);
  }
}

// A word's place is the low bits of a hash, so the two halves of a filter together are a smaller
// one.
void BloomFilter::shrink() {
  constexpr size_t kSampledWords = 256;
  constexpr size_t kFewBitsInAWord = 8;
  while (words_.size() > kSampledWords) {
    size_t bits = 0;
    for (const uint64_t word : std::span(words_).first(kSampledWords))
      bits += static_cast<size_t>(std::popcount(word));
    if (bits > kFewBitsInAWord * kSampledWords) return;
    const size_t half = words_.size() / 2;
    for (size_t i = 0; i < half; ++i) words_[i] |= words_[half + i];
    words_.resize(half);
  }
}

void BloomFilter::assign(std::string_view bytes) {
  if (bytes.size() < kLeastBloomBytes || !std::has_single_bit(bytes.size()))
    throw duckdb::IOException("a page from the cluster is damaged");
  words_.resize(bytes.size() / sizeof(uint64_t));
  std::memcpy(words_.data(), bytes.begin(), bytes.size());
}

std::string_view BloomFilter::bytes() const {
  return {reinterpret_cast<const char*>(words_.data()), words_.size() * sizeof(uint64_t)};
}

}  // namespace scoter
