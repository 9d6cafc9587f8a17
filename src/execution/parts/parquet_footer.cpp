#include "execution/parts/parquet_footer.hpp"

#include <thrift/protocol/TCompactProtocol.h>

namespace scoter {
namespace {

namespace thrift = duckdb_apache::thrift;

// DuckDB's library doesn't export Thrift's own buffer.
class InMemory final : public thrift::transport::TTransport {
 public:
  explicit InMemory(std::string_view to_read = {}) : unread_(to_read) {}

  uint32_t read_virt(uint8_t* bytes, uint32_t most) override {
    const size_t count = unread_.copy(duckdb::char_ptr_cast(bytes), most);
    unread_.remove_prefix(count);
    return static_cast<uint32_t>(count);
  }
  void write_virt(const uint8_t* bytes, uint32_t count) override {
    written.append(duckdb::const_char_ptr_cast(bytes), count);
  }

  std::string written;

 private:
  std::string_view unread_;
};

using Protocol = thrift::protocol::TCompactProtocolT<thrift::transport::TTransport>;

}  // namespace

void JoinedFooter::add(std::string_view footer, int64_t shift) {
  Protocol in(std::make_shared<InMemory>(footer));
  duckdb_parquet::FileMetaData part;
  part.read(&in);
  auto groups = std::exchange(part.row_groups, {});
  const int64_t rows = std::exchange(part.num_rows, 0);
  if (!all_) all_ = std::move(part);
  all_->num_rows += rows;
  for (auto& group : groups) {
    group.file_offset += shift;
    for (auto& column : group.columns) {
      auto& own = column.meta_data;
      own.data_page_offset += shift;
      own.dictionary_page_offset += own.__isset.dictionary_page_offset ? shift : 0;
      own.bloom_filter_offset += own.__isset.bloom_filter_offset ? shift : 0;
    }
    all_->row_groups.push_back(std::move(group));
  }
}

std::string JoinedFooter::bytes() const {
  if (!all_) throw duckdb::InvalidInputException("Scoter lost the first part of a file");
  const auto memory = std::make_shared<InMemory>();
  Protocol out(memory);
  const uint32_t length = all_->write(&out);
  return memory->written.append(reinterpret_cast<const char*>(&length), sizeof length);
}

}  // namespace scoter
