#include "execution/exchange/page_codec.hpp"

#include <gmock/gmock.h>

namespace scoter {
namespace {

class PageCodec : public testing::Test {
 protected:
  void SetUp() override {
    auto rows = connection_.Query("FROM test_all_types()")->Fetch();
    rows_.Initialize(duckdb::Allocator::DefaultAllocator(), rows->GetTypes());
    rows_.Append(*rows);
    encode_chunk(rows_, page_);
  }

  std::string decoded(std::string_view bytes) const {
    Bytes page{bytes, nullptr};
    DataChunk chunk;
    chunk.Initialize(duckdb::Allocator::DefaultAllocator(), rows_.GetTypes());
    decode_chunk(page, chunk);
    EXPECT_TRUE(page.view.empty());
    return chunk.ToString();
  }

  duckdb::DuckDB database_{nullptr};
  duckdb::Connection connection_{database_};
  DataChunk rows_;
  std::string page_;
};

TEST_F(PageCodec, GivesBackEveryType) { EXPECT_EQ(decoded(page_), rows_.ToString()); }

TEST_F(PageCodec, GivesBackEveryTypeAsItLiesInMemory) {
  std::string plain;
  encode_chunk(rows_, plain, /*is_compact=*/false);
  EXPECT_EQ(decoded(plain), rows_.ToString());
  EXPECT_EQ(decoded(std::string_view(" " + plain).substr(1)), rows_.ToString());
}

TEST_F(PageCodec, NarrowsNumbersAtEveryEdge) {
  for (const char* least : {"-9223372036854775808", "-128", "0", "9223372032559808510"}) {
    for (const char* spread : {"0", "255", "256", "65535", "65536", "4294967295", "4294967296"}) {
      const auto chunk =
          connection_
              .Query(std::format("SELECT (({}) + unnest([{}, NULL, 0]::HUGEINT[]))::BIGINT", least,
                                 spread))
              ->Fetch();
      rows_.Destroy();
      rows_.Initialize(duckdb::Allocator::DefaultAllocator(), chunk->GetTypes());
      rows_.Append(*chunk);
      std::string page;
      encode_chunk(rows_, page);
      EXPECT_EQ(decoded(page), chunk->ToString());
    }
  }
}

TEST_F(PageCodec, RefusesAPageThatIsCutShort) {
  constexpr size_t kStride = 37;
  for (size_t size = 0; size < page_.size(); size += kStride) {
    EXPECT_THROW(decoded(std::string_view(page_).substr(0, size)), duckdb::IOException) << size;
  }
}

}  // namespace
}  // namespace scoter
