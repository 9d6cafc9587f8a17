#include "sources/files/parquet/column_pages.hpp"

#include <arrow/util/compression.h>

#include <thrift_tools.hpp>

#include "base/thrift_bytes.hpp"

namespace scoter {
namespace {

using duckdb_parquet::CompressionCodec;
using duckdb_parquet::Encoding;
using duckdb_parquet::PageType;

std::optional<arrow::Compression::type> codec_of(CompressionCodec::type codec) {
  switch (codec) {
    case CompressionCodec::UNCOMPRESSED:
      return arrow::Compression::UNCOMPRESSED;
    case CompressionCodec::SNAPPY:
      return arrow::Compression::SNAPPY;
    case CompressionCodec::ZSTD:
      return arrow::Compression::ZSTD;
    case CompressionCodec::GZIP:
      return arrow::Compression::GZIP;
    case CompressionCodec::LZ4_RAW:
      return arrow::Compression::LZ4;
    default:
      return std::nullopt;
  }
}

ColumnPage::Kind kind_of(Encoding::type encoding) {
  if (encoding == Encoding::PLAIN) return ColumnPage::Kind::plain;
  expect(encoding == Encoding::RLE_DICTIONARY || encoding == Encoding::PLAIN_DICTIONARY);
  return ColumnPage::Kind::coded;
}

size_t as_size(int64_t number) {
  expect(number >= 0);
  return static_cast<size_t>(number);
}

// Text that was given out may still lie in the last one.
uint8_t* make_room(PageBuffer& buffer, duckdb::Allocator& allocator, size_t bytes) {
  if (!buffer || buffer.use_count() > 1)
    buffer = duckdb::make_shared_ptr<duckdb::ResizeableBuffer>();
  buffer->reset();
  buffer->resize(allocator, bytes + kPadding);
  return buffer->ptr;
}

}  // namespace

bool ColumnPages::are_usual(const duckdb_parquet::ColumnChunk& chunk) {
  const auto is_known = [](Encoding::type own) {
    return own == Encoding::PLAIN || own == Encoding::PLAIN_DICTIONARY || own == Encoding::RLE ||
           own == Encoding::BIT_PACKED || own == Encoding::RLE_DICTIONARY;
  };
  return chunk.__isset.meta_data && !chunk.__isset.file_path && !chunk.__isset.crypto_metadata &&
         codec_of(chunk.meta_data.codec) &&
         std::ranges::all_of(chunk.meta_data.encodings, is_known);
}

std::vector<std::optional<size_t>> ColumnPages::find_pages(Padded stored, uint64_t rows,
                                                           Places wanted) {
  const auto bytes = std::make_shared<ThriftBytes>();
  ThriftProtocol protocol(bytes);
  std::vector<std::optional<size_t>> sizes;
  pages_.clear();
  for (uint64_t row = 0; row < rows;) {
    bytes->unread = {duckdb::const_char_ptr_cast(stored.data()), stored.size()};
    duckdb_parquet::PageHeader header;
    header.read(&protocol);
    stored = stored.last(bytes->unread.size());
    ColumnPage& page = pages_.emplace_back(ColumnPage{
        .bytes = take_bytes(stored, as_size(header.compressed_page_size)), .buffer = &stored_});
    auto& size = sizes.emplace_back(as_size(header.uncompressed_page_size));
    if (header.type == PageType::DICTIONARY_PAGE) {
      expect(pages_.size() == 1 && std::cmp_less_equal(header.dictionary_page_header.num_values,
                                                       header.uncompressed_page_size));
      page.kind = ColumnPage::Kind::dictionary;
      page.count = static_cast<uint32_t>(as_size(header.dictionary_page_header.num_values));
      continue;
    }
    if (header.type == PageType::DATA_PAGE) {
      expect(header.__isset.data_page_header);
      page.kind = kind_of(header.data_page_header.encoding);
      page.count = static_cast<uint32_t>(as_size(header.data_page_header.num_values));
    } else {
      const auto& own = header.data_page_header_v2;
      expect(header.type == PageType::DATA_PAGE_V2 && header.__isset.data_page_header_v2 &&
             own.repetition_levels_byte_length == 0);
      page.kind = kind_of(own.encoding);
      page.count = static_cast<uint32_t>(as_size(own.num_values));
      page.levels = take_bytes(page.bytes, as_size(own.definition_levels_byte_length));
      size = as_size(int64_t{header.uncompressed_page_size} - own.definition_levels_byte_length);
      if (!own.is_compressed || size == 0) size.reset();
    }
    const auto next = std::ranges::lower_bound(wanted, row);
    row += page.count;
    expect(row <= rows);
    if (next != wanted.end() && *next < row) continue;
    page.kind = ColumnPage::Kind::unwanted;
    size.reset();
  }
  return sizes;
}

void ColumnPages::fetch(duckdb::ThriftFileTransport& file, duckdb::Allocator& allocator,
                        const duckdb_parquet::ColumnMetaData& column, Places wanted,
                        SnappyLanes& snappy) {
  // No page lies in a file's first four bytes, but some writers say so.
  const bool has_dictionary =
      column.__isset.dictionary_page_offset && column.dictionary_page_offset >= 4;
  const size_t start =
      as_size(has_dictionary ? column.dictionary_page_offset : column.data_page_offset);
  const size_t size = as_size(column.total_compressed_size);
  expect(start + size <= file.GetSize());
  uint8_t* stored = make_room(stored_, allocator, size);
  file.SetLocation(start);
  file.read(stored, static_cast<uint32_t>(size));
  const auto sizes = find_pages({stored, size}, as_size(column.num_values), wanted);
  if (column.codec == CompressionCodec::UNCOMPRESSED) return;

  size_t total = 0;
  for (const auto& own : sizes) total += own.value_or(0);
  expect(total <= as_size(column.total_uncompressed_size));
  uint8_t* next = make_room(decompressed_, allocator, total);
  const auto type = codec_of(column.codec).value_or(arrow::Compression::SNAPPY);
  const auto codec =
      type == arrow::Compression::SNAPPY ? nullptr : arrow::util::Codec::Create(type).ValueOrDie();
  for (size_t i = 0; i < pages_.size(); ++i) {
    const auto own = sizes[i];
    if (!own) continue;
    ColumnPage& page = pages_[i];
    const std::span room(next, *own);
    if (codec) {
      const auto made = codec->Decompress(std::ssize(page.bytes), page.bytes.data(),
                                          std::ssize(room), room.data());
      expect(made.ok() && *made == std::ssize(room));
    }
    page.bytes = codec ? room : snappy.add(page.bytes, room);
    if (page.bytes.data() != next) continue;
    page.buffer = &decompressed_;
    next += room.size();
  }
}

}  // namespace scoter
