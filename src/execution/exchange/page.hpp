// Pages: a few chunks of rows as bytes, the unit that is stored, spilled and sent.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Bytes that stay valid as long as a copy of `owner` lives.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// A page at rest. It counts against its database's memory limit, and spills past it.
class Page {
 public:
  Page(duckdb::DatabaseInstance& database, std::string_view bytes);

  Bytes pin() const;
  size_t size() const { return size_; }

 private:
  duckdb::shared_ptr<duckdb::DatabaseInstance> database_;  // must outlive the block
  duckdb::shared_ptr<duckdb::BlockHandle> block_;
  size_t size_;
};

/// The rows that one task wrote for one reader.
struct Partition {
  std::vector<Page> pages;
  uint64_t rows = 0;
  std::vector<uint32_t> page_rows;  // only where rows were written, not where pages were brought

  uint64_t bytes() const;
  void append(Partition more);
};

using TaskOutput = std::vector<std::shared_ptr<const Partition>>;

class PageStream {
 public:
  virtual ~PageStream() = default;

  /// The next page, or nothing after the last. A stream that breaks off throws.
  virtual std::optional<Bytes> next() = 0;
};

std::unique_ptr<PageStream> stream_of(std::shared_ptr<const Partition> partition);

}  // namespace scoter
