#include "sources/files/parquet/snappy_lanes.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace scoter {
namespace {

using Lane = SnappyLanes::Lane;

constexpr size_t kLanes = 3;
constexpr size_t kMove = 16;
constexpr size_t kShort = 2 * kMove;
constexpr unsigned kLongestInTag = 60;

// What an element's first byte tells. Its two low bits are 0 for a literal, and otherwise say how a
// copy gives its distance.
struct Tag {
  uint8_t size = 0;  // of the element
  uint8_t length = 0;
  uint16_t distance_mask = 0;  // for the bytes that follow
  uint16_t far_bits = 0;
  uint16_t least_distance = 0;  // at which it is short, and doesn't overlap what it writes
};

constexpr std::array<Tag, 256> kTags = [] {
  std::array<Tag, 256> tags;
  for (unsigned byte = 0; byte < tags.size(); ++byte) {
    const unsigned kind = byte & 3U;
    const auto length =
        static_cast<uint8_t>(kind == 1 ? 4 + ((byte >> 2U) & 7U) : 1 + (byte >> 2U));
    Tag& tag = tags.at(byte);
    if (kind == 3 || length > kShort) {
      tag = {.length = length, .least_distance = 1};
    } else if (kind == 0) {
      tag = {static_cast<uint8_t>(length + 1), length};
    } else if (kind == 1) {
      tag = {2, length, UINT8_MAX, static_cast<uint16_t>((byte >> 5U) << 8U), length};
    } else {
      tag = {3, length, UINT16_MAX, 0, length};
    }
  }
  return tags;
}();

uint32_t take_number(Padded& bytes, size_t size) {
  return load<uint32_t>(take_bytes(bytes, size).data()) & (UINT32_MAX >> (32 - (8 * size)));
}

size_t take_literal_length(Padded& bytes, unsigned tag) {
  const size_t length = 1 + (tag >> 2U);
  return length <= kLongestInTag ? length : size_t{1} + take_number(bytes, length - kLongestInTag);
}

void any_element(Lane& lane) {
  Padded rest(lane.in, lane.in_end);
  const unsigned tag = take_bytes(rest, 1)[0];
  const unsigned kind = tag & 3U;
  const size_t length = kind == 0 ? take_literal_length(rest, tag) : kTags.at(tag).length;
  expect(std::cmp_less_equal(length, lane.out_end - lane.out));
  if (kind == 0) {
    std::memcpy(lane.out, take_bytes(rest, length).data(), length);
  } else {
    const size_t distance = take_number(rest, kind == 3 ? 4 : kind) | kTags.at(tag).far_bits;
    expect(distance > 0 && std::cmp_less_equal(distance, lane.out - lane.out_start));
    // What repeats doubles with each round.
    for (size_t done = 0; done < length;) {
      const size_t part = std::min(length - done, distance + done);
      std::memcpy(lane.out + done, lane.out - distance, part);
      done += part;
    }
  }
  lane.in = rest.data();
  lane.out += length;
}

// Literals and copies come in no order that a branch could foresee.
[[gnu::always_inline]] inline bool short_element(const uint8_t*& in, uint8_t*& out,
                                                 const uint8_t* out_start) {
  const Tag& tag = kTags[*in];
  const size_t length = tag.length;
  const size_t size = tag.size;
  const size_t distance = (load<uint16_t>(in + 1) & size_t{tag.distance_mask}) | tag.far_bits;
  const auto written = static_cast<size_t>(out - out_start);
  if (distance < tag.least_distance || distance > written) [[unlikely]]
    return false;
  const uint8_t* from =
      __builtin_expect_with_probability(distance == 0, 1, 0.5) != 0 ? in + 1 : out - distance;
  std::memmove(out, from, kMove);
  if (length > kMove) [[unlikely]]
    std::memmove(out + kMove, from + kMove, kMove);
  in += size;
  out += length;
  return true;
}

// Until one of them is at its end.
template <size_t... Each>
void advance_together(Lane* lanes, std::index_sequence<Each...>) {
  while (((lanes[Each].in < lanes[Each].in_end) && ...)) {
    std::array in{lanes[Each].in...};
    std::array out{lanes[Each].out...};
    // So many can't pass an end, whatever they are.
    size_t rounds = std::min({static_cast<size_t>(std::min(lanes[Each].in_end - in[Each],
                                                           lanes[Each].out_end - out[Each]))...}) /
                    (kShort + 1);
    const bool is_near_an_end = rounds == 0;
    size_t stopped = 0;
    while (rounds > 0 && ((short_element(in[Each], out[Each], lanes[Each].out_start) ||
                           (stopped = Each, false)) &&
                          ...))
      --rounds;
    ((lanes[Each].in = in[Each], lanes[Each].out = out[Each]), ...);
    if (rounds > 0) any_element(lanes[stopped]);
    if (is_near_an_end) (any_element(lanes[Each]), ...);
  }
}

}  // namespace

Padded SnappyLanes::add(Padded compressed, std::span<uint8_t> room) {
  expect(take_varint(compressed) == room.size());
  if (!compressed.empty() && (compressed[0] & 3U) == 0) {
    Padded literal = compressed.subspan(1);
    const size_t length = take_literal_length(literal, compressed[0]);
    if (length == room.size() && length == literal.size()) return literal;
  }
  waiting_.push_back({compressed.data(), compressed.data() + compressed.size(), room.data(),
                      room.data(), room.data() + room.size()});
  return room;
}

void SnappyLanes::run() {
  std::vector<Lane> lanes = std::exchange(waiting_, {});
  std::ranges::sort(lanes, {}, [](const Lane& lane) { return lane.in_end - lane.in; });
  while (!lanes.empty()) {
    const auto active = std::span(lanes).last(std::min(kLanes, lanes.size()));
    if (active.size() == kLanes) {
      advance_together(active.data(), std::make_index_sequence<kLanes>());
    } else if (active.size() == 2) {
      advance_together(active.data(), std::make_index_sequence<2>());
    } else {
      advance_together(active.data(), std::make_index_sequence<1>());
    }
    const auto ended =
        std::ranges::find_if(active, [](const Lane& lane) { return lane.in == lane.in_end; });
    expect(ended->out == ended->out_end);
    *ended = lanes.back();
    lanes.pop_back();
  }
}

}  // namespace scoter
