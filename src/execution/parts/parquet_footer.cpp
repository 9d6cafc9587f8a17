#include "execution/parts/parquet_footer.hpp"

#include "base/thrift_bytes.hpp"

namespace scoter {

void JoinedFooter::add(std::string_view footer, int64_t shift) {
  ThriftProtocol in(std::make_shared<ThriftBytes>(footer));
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
  const auto memory = std::make_shared<ThriftBytes>();
  ThriftProtocol out(memory);
  const uint32_t length = all_->write(&out);
  return memory->written.append(reinterpret_cast<const char*>(&length), sizeof length);
}

}  // namespace scoter
