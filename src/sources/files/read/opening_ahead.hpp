// Files are opened inside the call in which DuckDB asks for the first of them, so no thread
// outlives the scan that it serves.
#pragma once

#include <future>

#include "sources/files/read/file_format.hpp"

namespace scoter {

/// Lets the scans of a task's connection open files ahead.
void allow_opening_ahead(ClientContext& context);

/// Opens the next files in a store together with the one that is wanted, so that a scan of many
/// waits once for all their answers. It opens no more of them than the scan has used so far.
class OpeningAhead {
 public:
  using OpenFile = duckdb::shared_ptr<duckdb::BaseFileReader>;

  OpeningAhead(const FileFormat& format, std::span<const Split> splits)
      : format_(format), splits_(splits), is_claimed_(splits.size()) {}

  /// Any number of threads may call this. An error waits until its own split is wanted.
  OpenFile take(ClientContext& context, size_t split,
                const std::function<OpenFile(const Split&)>& open);

 private:
  size_t most_at_once(ClientContext& context) const;
  void fill_cache(ClientContext& context, const Split& split) const;

  const FileFormat& format_;
  std::span<const Split> splits_;
  std::mutex mutex_;
  std::vector<bool> is_claimed_;
  std::map<size_t, std::future<OpenFile>> opened_;
  size_t used_ = 0;  // of those that were opened ahead
};

}  // namespace scoter
