// Pages: a few chunks of rows as bytes, the unit that is stored, spilled and sent.
#pragma once

#include "base/bytes.hpp"
#include "scoter/duckdb.hpp"

namespace scoter {

/// A page at rest. It counts against its database's memory limit, and spills past it.
class Page {
 public:
  Page(duckdb::DatabaseInstance& database, std::string_view bytes);

  Bytes pin() const;

 private:
  duckdb::shared_ptr<duckdb::DatabaseInstance> database_;  // must outlive the block
  duckdb::shared_ptr<duckdb::BlockHandle> block_;
  size_t size_;
};

class PageStream {
 public:
  virtual ~PageStream() = default;

  /// The next page, or nothing after the last. A stream that breaks off throws.
  virtual std::optional<Bytes> next() = 0;
};

}  // namespace scoter
