#include "sources/files/parquet/runs.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace scoter {
namespace {

constexpr uint32_t kGroup = 8;  // numbers that are packed together
constexpr uint32_t kWidest = 32;

struct StoredRun {
  uint32_t count;
  bool is_packed;
  const uint8_t* bytes;
};

// The last run may stop short of what its header says.
[[gnu::always_inline]] inline StoredRun take_run(Padded& bytes, uint32_t width, uint32_t left) {
  const uint64_t header = take_varint(bytes);
  const bool is_packed = (header & 1U) != 0;
  const uint64_t count = std::min<uint64_t>((header >> 1U) * (is_packed ? kGroup : 1), left);
  expect(count > 0);
  return {static_cast<uint32_t>(count), is_packed,
          take_bytes(bytes, ((is_packed ? count * width : width) + 7) / 8).data()};
}

uint64_t low_bits(uint32_t count) { return (uint64_t{1} << count) - 1; }

uint32_t packed_at(const uint8_t* packed, uint64_t place, uint32_t width) {
  const uint64_t bit = place * width;
  return static_cast<uint32_t>((load<uint64_t>(packed + (bit / 8)) >> (bit % 8)) & low_bits(width));
}

template <uint32_t Width>
void unpack_groups(const uint8_t* __restrict packed, uint32_t groups,
                   uint32_t* __restrict numbers) {
  for (; groups > 0; --groups, packed += Width, numbers += kGroup) {
#pragma GCC unroll 8
    for (uint32_t i = 0; i < kGroup; ++i) numbers[i] = packed_at(packed, i, Width);
  }
}

constexpr auto kUnpackers = []<uint32_t... Width>(std::integer_sequence<uint32_t, Width...>) {
  return std::array{&unpack_groups<Width>...};
}(std::make_integer_sequence<uint32_t, kWidest + 1>());

void unpack(const uint8_t* packed, uint32_t width, uint32_t first, std::span<uint32_t> numbers) {
  const auto count = static_cast<uint32_t>(numbers.size());
  uint32_t i = 0;
  for (; i < count && (first + i) % kGroup != 0; ++i)
    numbers[i] = packed_at(packed, first + i, width);
  const uint32_t groups = (count - i) / kGroup;
  kUnpackers.at(width)(packed + (size_t{first + i} / kGroup * width), groups, numbers.data() + i);
  for (i += groups * kGroup; i < count; ++i) numbers[i] = packed_at(packed, first + i, width);
}

constexpr uint32_t kQuad = 4;
using Quad [[gnu::vector_size(16)]] = uint32_t;
using QuadBytes [[gnu::vector_size(16)]] = uint8_t;

QuadBytes shuffled(QuadBytes bytes, QuadBytes places) {
#ifdef __clang__
  QuadBytes moved{};
  for (size_t i = 0; i < sizeof bytes; ++i) moved[i] = bytes[places[i]];
  return moved;
#else
  return __builtin_shuffle(bytes, places);
#endif
}

// For each way in which four rows have values: where their bytes lie, and which are NULL.
struct Spread {
  std::array<uint8_t, sizeof(Quad)> places;
  std::array<uint32_t, kQuad> nulls;
};

constexpr auto kSpreads = [] {
  std::array<Spread, 1U << kQuad> all{};
  for (unsigned bits = 0; bits < all.size(); ++bits) {
    for (unsigned byte = 0; byte < sizeof(Quad); ++byte) {
      const unsigned row = byte / sizeof(uint32_t);
      const auto before = static_cast<unsigned>(std::popcount(bits & ((1U << row) - 1)));
      all.at(bits).places.at(byte) =
          static_cast<uint8_t>(byte - ((row - before) * sizeof(uint32_t)));
      all.at(bits).nulls.at(row) = ((bits >> row) & 1U) - 1;
    }
  }
  return all;
}();

}  // namespace

void EntryNumbers::clear() {
  runs_.clear();
  count_ = 0;
}

void EntryNumbers::add_coded(Padded page, uint32_t count, uint32_t limit) {
  limit_ = limit;
  const uint32_t width = take_bytes(page, 1)[0];
  expect(width <= kWidest);
  for (const uint32_t end = count_ + count; count_ < end;) {
    const StoredRun run = take_run(page, width, end - count_);
    const uint32_t base =
        run.is_packed
            ? 0
            : static_cast<uint32_t>(load<uint32_t>(run.bytes) & low_bits((width + 7) / 8 * 8));
    expect(base < limit);
    runs_.push_back({run.is_packed ? run.bytes : nullptr, count_, count_ + run.count, base,
                     run.is_packed ? width : 0});
    count_ += run.count;
  }
}

void EntryNumbers::add_sequence(uint32_t first, uint32_t step, uint32_t count) {
  if (count > 0) runs_.push_back({nullptr, count_, count_ + count, first, step});
  count_ += count;
}

const EntryNumbers::Run* EntryNumbers::run_of(uint32_t value) const {
  return std::to_address(std::ranges::upper_bound(runs_, value, {}, &Run::end));
}

void EntryNumbers::read(uint32_t first, std::span<uint32_t> numbers) const {
  uint32_t most = 0;
  for (const Run* next = run_of(first); !numbers.empty(); ++next) {
    const Run run = *next;
    const auto own = numbers.first(std::min<size_t>(numbers.size(), run.end - first));
    if (run.packed) {
      unpack(run.packed, run.step, first - run.first, own);
      for (const uint32_t number : own) most = std::max(most, number);
    } else {
      uint32_t value = run.base + (run.step * (first - run.first));
      for (uint32_t& number : own) number = std::exchange(value, value + run.step);
    }
    numbers = numbers.subspan(own.size());
    first = run.end;
  }
  expect(most == 0 || most < limit_);
}

void EntryNumbers::pick(Places values, uint32_t* numbers) const {
  uint32_t most = 0;
  const Run* next = run_of(values[0]);
  for (size_t i = 0; i < values.size();) {
    while (next->end <= values[i]) ++next;
    const Run run = *next;
    if (run.packed) {
      for (; i < values.size() && values[i] < run.end; ++i) {
        numbers[i] = packed_at(run.packed, values[i] - run.first, run.step);
        most = std::max(most, numbers[i]);
      }
    } else {
      for (; i < values.size() && values[i] < run.end; ++i)
        numbers[i] = run.base + (run.step * (values[i] - run.first));
    }
  }
  expect(most == 0 || most < limit_);
}

// Keeps the open byte out of memory, where a load would wait for the store before it.
class Presence::Appender {
 public:
  static constexpr uint32_t kMostAtOnce = 56;

  explicit Appender(Presence& presence)
      : at_(reinterpret_cast<uint8_t*>(presence.words_.data()) + (presence.rows_ / 8)),
        open_(*at_),
        filled_(presence.rows_ % 8) {}

  // Without `packed`, each bit is that of `same`.
  void add(const uint8_t* packed, uint64_t same, uint32_t count) {
    for (uint32_t done = 0; done < count; done += kMostAtOnce) {
      const uint32_t own = std::min(count - done, kMostAtOnce);
      const uint64_t bits = (packed ? load<uint64_t>(packed + (done / 8)) : same) & low_bits(own);
      present += static_cast<uint32_t>(std::popcount(bits));
      open_ |= bits << filled_;
      filled_ += own;
      std::memcpy(at_, &open_, sizeof open_);
      at_ += filled_ / 8;
      open_ >>= filled_ / 8 * 8;
      filled_ %= 8;
    }
  }

  uint32_t present = 0;

 private:
  uint8_t* at_;
  uint64_t open_;
  uint32_t filled_;
};

void Presence::reset(uint32_t rows) {
  words_.assign((rows / kBits) + 2, 0);
  rows_ = present_ = 0;
}

uint32_t Presence::add_levels(Padded levels, uint32_t rows) {
  Appender bits(*this);
  for (uint32_t left = rows; left > 0;) {
    const StoredRun run = take_run(levels, 1, left);
    if (run.is_packed) {
      bits.add(run.bytes, 0, run.count);
    } else {
      expect(*run.bytes <= 1);
      bits.add(nullptr, *run.bytes * UINT64_MAX, run.count);
    }
    left -= run.count;
  }
  rows_ += rows;
  present_ += bits.present;
  return bits.present;
}

void Presence::add_present(uint32_t rows) {
  Appender(*this).add(nullptr, UINT64_MAX, rows);
  rows_ += rows;
  present_ += rows;
}

void Presence::spread(uint32_t first, const uint32_t* values, uint32_t none,
                      std::span<uint32_t> rows) const {
  size_t i = 0;
  const auto one_by_one = [&](size_t end) {
    for (; i < end; ++i) rows[i] = has(first + static_cast<uint32_t>(i)) != 0 ? *values++ : none;
  };
  one_by_one(std::min<size_t>((kQuad - (first % kQuad)) % kQuad, rows.size()));
  const uint64_t* words = words_.data();
  for (size_t row = first + i; i + kQuad <= rows.size(); i += kQuad, row += kQuad) {
    const auto bits = static_cast<unsigned>(words[row / kBits] >> (row % kBits)) & 15U;
    const auto& [places, nulls] = kSpreads[bits];
    const auto moved = load<Quad>(reinterpret_cast<const uint8_t*>(values));
    const auto own = std::bit_cast<Quad>(
        shuffled(std::bit_cast<QuadBytes>(moved), std::bit_cast<QuadBytes>(places)));
    const Quad all = (own & ~std::bit_cast<Quad>(nulls)) | (none & std::bit_cast<Quad>(nulls));
    std::memcpy(&rows[i], &all, sizeof all);
    values += std::popcount(bits);
  }
  one_by_one(rows.size());
}

void Presence::finish() {
  before_.resize(has_nulls() ? words_.size() : 0);
  for (size_t word = 1; word < before_.size(); ++word)
    before_[word] = before_[word - 1] + static_cast<uint32_t>(std::popcount(words_[word - 1]));
}

}  // namespace scoter
