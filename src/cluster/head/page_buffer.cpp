#include "cluster/head/page_buffer.hpp"

namespace scoter {

Spool::Spool(PageStream& pages, duckdb::DatabaseInstance& database) {
  while (const auto page = pages.next()) pages_.emplace_back(database, page->view);
}

std::optional<Bytes> Spool::next() {
  if (pages_.empty()) return std::nullopt;
  Bytes page = pages_.front().pin();
  pages_.pop_front();
  return page;
}

}  // namespace scoter
