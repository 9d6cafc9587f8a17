#pragma once

#include "execution/exchange/page.hpp"

namespace scoter {

/// Merges sorted runs, whose pages hold a sort key after the columns of `types`.
class Merger {
 public:
  Merger(ClientContext& context, Types types, std::vector<std::unique_ptr<PageStream>> runs);

  /// Fills `chunk` with the next rows. It stays empty after the last.
  void next(DataChunk& chunk);

 private:
  struct Run {
    std::unique_ptr<PageStream> pages;
    Bytes page;
    DataChunk chunk;
    idx_t position = 0;

    bool refill();
    std::span<const duckdb::string_t> keys();
  };

  void merge_batch();

  duckdb::Allocator& allocator_;
  Types types_;
  std::vector<std::unique_ptr<Run>> runs_;
  DataChunk batch_;
  std::vector<duckdb::sel_t> order_;  // of the rows of `batch_`
  size_t given_ = 0;
};

}  // namespace scoter
