#include "cluster/head/page_buffer.hpp"

namespace scoter {

PageBuffer::PageBuffer(PageStream& pages, duckdb::DatabaseInstance& database) {
  while (const auto page = pages.next()) pages_.emplace_back(database, page->view);
}

std::optional<Bytes> PageBuffer::next() {
  if (pages_.empty()) return std::nullopt;
  Bytes page = pages_.front().pin();
  pages_.pop_front();
  return page;
}

}  // namespace scoter
