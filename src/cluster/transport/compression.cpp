#include "cluster/transport/compression.hpp"

#include <arrow/util/compression.h>

#include "base/archive.hpp"
#include "base/clock.hpp"

namespace scoter {
namespace {

constexpr size_t kHeaderBytes = 2 * sizeof(uint32_t);
// Larger pages hold a few huge values, and go as they are.
constexpr size_t kMostBytes = size_t{64} << 20U;
constexpr double kFading = 0.95;

auto lz4() { return arrow::util::Codec::Create(arrow::Compression::LZ4).ValueOrDie(); }

const uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

}  // namespace

void Compressor::Rate::add(double more, size_t for_bytes) {
  amount = (kFading * amount) + more;
  bytes = (kFading * bytes) + static_cast<double>(for_bytes);
}

void Compressor::note_sent(size_t bytes, double seconds) { link_seconds_.add(seconds, bytes); }

Bytes Compressor::pack(Bytes page) {
  if (when_ == Compression::never || (when_ == Compression::where_it_pays && !pays()) ||
      page.view.size() > kMostBytes)
    return page;
  const auto start = std::chrono::steady_clock::now();
  const auto codec = lz4();
  const int64_t room = codec->MaxCompressedLen(std::ssize(page.view), bytes_of(page.view));
  const auto packed =
      std::make_shared<std::string>(encode(uint32_t{0}, static_cast<uint32_t>(page.view.size())));
  packed->resize(kHeaderBytes + static_cast<size_t>(room));
  const int64_t size = codec
                           ->Compress(std::ssize(page.view), bytes_of(page.view), room,
                                      reinterpret_cast<uint8_t*>(&(*packed)[kHeaderBytes]))
                           .ValueOr(room);
  packed->resize(kHeaderBytes + static_cast<size_t>(size));
  codec_seconds_.add(seconds_since(start), page.view.size());
  saved_.add(static_cast<double>(std::ssize(page.view) - std::ssize(*packed)), page.view.size());
  return packed->size() < page.view.size() ? Bytes{*packed, packed} : page;
}

Bytes unpack(Bytes message) {
  Decoder header(message.view);
  if (header.read<uint32_t>() != 0) return message;
  const auto size = header.read<uint32_t>();
  const auto page = std::make_shared<std::string>(std::min<size_t>(size, kMostBytes), '\0');
  const auto packed = message.view.substr(kHeaderBytes);
  const auto given = lz4()->Decompress(std::ssize(packed), bytes_of(packed), std::ssize(*page),
                                       reinterpret_cast<uint8_t*>(page->data()));
  if (!given.ok() || std::cmp_not_equal(*given, size))
    throw duckdb::IOException("a page from the cluster is damaged");
  return {*page, page};
}

}  // namespace scoter
