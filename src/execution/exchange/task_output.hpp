#pragma once

#include "execution/exchange/page.hpp"
#include "plan/stages.hpp"

namespace scoter {

/// The pages that one task wrote for all of its readers, with an index by partition. Small ones
/// share a block of the database, so a shuffle costs by its bytes however many partitions it has.
class TaskOutput {
 public:
  /// A larger page has a block of its own, so that reading it back from disk reads nothing else.
  static constexpr size_t kSmallPageBytes = size_t{16} << 10U;

  struct Entry {
    uint32_t partition = 0;
    uint32_t rows = 0;
    uint32_t block = 0;
    uint32_t offset = 0;
    uint64_t bytes = 0;
  };

  explicit TaskOutput(duckdb::DatabaseInstance& database) : database_(&database) {}

  void add(size_t partition, uint32_t rows, std::string_view page);
  /// Puts the pages of a sealed output behind these, in each partition.
  void append(TaskOutput more);
  /// Must follow those two, before anything is read.
  void seal();

  /// In the order of the partitions, and in each as they were added.
  std::span<const Entry> pages(IndexRange partitions = {0, SIZE_MAX}) const;
  Bytes pin(const Entry& entry) const;
  uint64_t bytes() const { return bytes_; }

 private:
  void close_block();

  duckdb::DatabaseInstance* database_;  // which its blocks own
  std::vector<Page> blocks_;
  std::vector<Entry> index_;
  uint64_t bytes_ = 0;
  std::string open_block_;
  std::vector<size_t> in_open_block_;  // places in the index
};

std::unique_ptr<PageStream> stream_of(std::shared_ptr<const TaskOutput> output,
                                      IndexRange partitions);

/// The same rows, with neighbouring small pages as one.
std::unique_ptr<PageStream> with_small_pages_joined(std::unique_ptr<PageStream> pages);

}  // namespace scoter
