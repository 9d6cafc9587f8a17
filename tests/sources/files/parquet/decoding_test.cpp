#include <arrow/util/compression.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "base/random_name.hpp"
#include "sources/files/parquet/group_decoder.hpp"

namespace scoter {
namespace {

using PageBytes = std::vector<uint8_t>;

// Literals, and copies of any length from near and far.
PageBytes repetitive(std::mt19937& random) {
  PageBytes bytes;
  const size_t size = random() % (size_t{1} << (random() % 18));
  const size_t longest = 1 + (random() % 200);
  while (bytes.size() < size) {
    const size_t distance =
        bytes.empty() ? 0 : random() % std::min(bytes.size(), size_t{1} << (random() % 17));
    for (size_t left = 1 + (random() % longest); left > 0; --left)
      bytes.push_back(distance == 0 ? static_cast<uint8_t>(random())
                                    : bytes[bytes.size() - distance]);
  }
  return bytes;
}

PageBytes snappy_of(const PageBytes& bytes) {
  const auto codec = arrow::util::Codec::Create(arrow::Compression::SNAPPY).ValueOrDie();
  PageBytes packed(static_cast<size_t>(codec->MaxCompressedLen(std::ssize(bytes), bytes.data())));
  packed.resize(static_cast<size_t>(
      *codec->Compress(std::ssize(bytes), bytes.data(), std::ssize(packed), packed.data())));
  return packed;
}

std::vector<PageBytes> through_lanes(std::vector<PageBytes> packed,
                                     const std::vector<PageBytes>& like) {
  SnappyLanes lanes;
  std::vector<PageBytes> rooms = like;
  std::vector<Padded> places;
  for (size_t i = 0; i < packed.size(); ++i) {
    const size_t size = packed[i].size();
    packed[i].resize(size + kPadding);
    std::ranges::fill(rooms[i], 0);
    places.push_back(lanes.add({packed[i].data(), size}, rooms[i]));
  }
  lanes.run();
  std::vector<PageBytes> pages;
  pages.reserve(places.size());
  for (const Padded place : places) pages.emplace_back(place.begin(), place.end());
  return pages;
}

TEST(SnappyLanes, GiveWhatTheLibraryCompressed) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<PageBytes> pages(1 + (seed % 6));
    std::vector<PageBytes> packed;
    packed.reserve(pages.size());
    for (PageBytes& page : pages) packed.push_back(snappy_of(page = repetitive(random)));
    ASSERT_TRUE(through_lanes(packed, pages) == pages) << seed;
  }
}

TEST(SnappyLanes, AgreeWithTheLibraryOnDamage) {
  const auto codec = arrow::util::Codec::Create(arrow::Compression::SNAPPY).ValueOrDie();
  size_t refused = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    PageBytes page = repetitive(random);
    PageBytes packed = snappy_of(page);
    packed[random() % packed.size()] = static_cast<uint8_t>(random());
    if (seed % 4 == 0) packed.pop_back();
    const auto made =
        codec->Decompress(std::ssize(packed), packed.data(), std::ssize(page), page.data());
    if (made.ok() && *made == std::ssize(page)) {
      ASSERT_TRUE(through_lanes({packed, packed}, {page, page})[1] == page) << seed;
    } else {
      ASSERT_THROW(through_lanes({packed, packed}, {page, page}), std::runtime_error) << seed;
      ++refused;
    }
  }
  EXPECT_GT(refused, 200U);
}

// DuckDB reads whatever the decoder declines, so no answer shows that.
TEST(GroupDecoder, TakesFlatColumnsInEachCodec) {
  duckdb::DuckDB database;
  duckdb::Connection connection(database);
  const std::string path = std::filesystem::temp_directory_path() / (random_name() + ".parquet");
  for (const std::string codec : {"snappy", "zstd", "gzip", "lz4", "uncompressed", "brotli"}) {
    ASSERT_FALSE(connection
                     .Query(std::format(
                         "COPY (SELECT i, nullif(i % 9, 0), 'text ' || i % 5, md5(i::TEXT) FROM "
                         "range(5000) r(i)) TO '{}' (COMPRESSION {})",
                         path, codec))
                     ->HasError());
    ClientContext& context = *connection.context;
    context.RunFunctionInTransaction([&] {
      duckdb::ParquetReader file(context, path, duckdb::ParquetOptions(context));
      Types types;
      for (const auto& column : file.columns) {
        file.column_ids.emplace_back(types.size());
        file.column_indexes.emplace_back(types.size());
        types.push_back(column.type);
      }
      DataChunk chunk;
      chunk.Initialize(context, types);
      duckdb::ParquetReaderScanState state;
      file.InitializeScan(context, state, {0});
      file.Scan(context, state, chunk);
      GroupDecoder decoder;
      ASSERT_EQ(decoder.begin(context, file, state), codec != "brotli") << codec;
      if (codec == "brotli") return;
      EXPECT_EQ(decoder.next(chunk), 2048U);
      EXPECT_EQ(chunk.GetValue(2, 2047).ToString(), "text 2");
    });
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace scoter
