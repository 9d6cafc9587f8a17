// Bytes of a page. Loops here load and store whole words, so each buffer has room after its end.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>

namespace scoter {

constexpr size_t kPadding = 64;

using Padded = std::span<const uint8_t>;

template <class T>
T load(const uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Where a page is unusual or damaged, DuckDB reads its row group, and has the last word.
inline void expect(bool holds) {
  if (!holds) throw std::runtime_error("a page of Parquet is damaged");
}

inline Padded take_bytes(Padded& bytes, size_t count) {
  expect(count <= bytes.size());
  const Padded taken = bytes.first(count);
  bytes = bytes.subspan(count);
  return taken;
}

/// A number of up to 35 bits, seven to a byte.
inline uint64_t take_varint(Padded& bytes) {
  constexpr unsigned kMostBits = 35;
  uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    expect(shift < kMostBits);
    const uint64_t byte = take_bytes(bytes, 1)[0];
    number |= (byte & 0x7FU) << shift;
    if (byte < 0x80U) return number;
  }
}

}  // namespace scoter
