// The pages of one flat column in one row group, read and decompressed.
#pragma once

#include <parquet_reader.hpp>

#include "scoter/duckdb.hpp"
#include "sources/files/parquet/runs.hpp"
#include "sources/files/parquet/snappy_lanes.hpp"

namespace scoter {

using PageBuffer = duckdb::shared_ptr<duckdb::ResizeableBuffer>;

struct ColumnPage {
  enum class Kind : uint8_t { dictionary, coded, plain, unwanted };

  Kind kind = Kind::unwanted;
  uint32_t count = 0;            // of its rows, or of a dictionary's entries
  std::optional<Padded> levels;  // where they lie apart from the values
  Padded bytes;
  PageBuffer* buffer = nullptr;  // that has those
};

class ColumnPages {
 public:
  /// Whether the footer promises only what this can read.
  static bool are_usual(const duckdb_parquet::ColumnChunk& chunk);

  /// Leaves out the pages that have none of the `wanted` rows. The others are whole once `snappy`
  /// has run.
  void fetch(duckdb::ThriftFileTransport& file, duckdb::Allocator& allocator,
             const duckdb_parquet::ColumnMetaData& column, Places wanted, SnappyLanes& snappy);

  std::span<ColumnPage> all() { return pages_; }

 private:
  // Gives the size that each is going to have, if it is compressed.
  std::vector<std::optional<size_t>> find_pages(Padded stored, uint64_t rows, Places wanted);

  std::vector<ColumnPage> pages_;
  PageBuffer stored_;
  PageBuffer decompressed_;
};

}  // namespace scoter
