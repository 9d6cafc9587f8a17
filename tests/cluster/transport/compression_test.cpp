#include "cluster/transport/compression.hpp"

#include <gmock/gmock.h>

namespace scoter {
namespace {

class Compressing : public testing::Test {
 protected:
  Bytes packed_after(double seconds_per_page) {
    Compressor compressor(Compression::where_it_pays);
    compressor.note_sent(page_.size(), seconds_per_page);
    return compressor.pack({page_, nullptr});
  }

  std::string page_ = std::string(100'000, 'x');
};

TEST_F(Compressing, OnlyWhereTheLinkIsSlower) {
  EXPECT_EQ(packed_after(1e-6).view, page_);
  const Bytes packed = packed_after(1);
  EXPECT_LT(packed.view.size(), page_.size() / 10);
  EXPECT_EQ(unpack(packed).view, page_);
}

TEST_F(Compressing, RefusesAPageThatIsCutShort) {
  const Bytes packed = packed_after(1);
  EXPECT_THROW(unpack({packed.view.substr(0, packed.view.size() - 9), nullptr}),
               duckdb::IOException);
}

}  // namespace
}  // namespace scoter
