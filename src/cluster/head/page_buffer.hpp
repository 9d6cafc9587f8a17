#pragma once

#include <deque>

#include "execution/exchange/page.hpp"

namespace scoter {

/// Holds pages for one later reading, within a database's limits on memory and spill.
class PageBuffer final : public PageStream {
 public:
  /// Reads all of `pages`.
  PageBuffer(PageStream& pages, duckdb::DatabaseInstance& database);

  std::optional<Bytes> next() override;

 private:
  std::deque<Page> pages_;
};

}  // namespace scoter
