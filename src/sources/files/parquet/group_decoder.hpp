// Reads a row group of flat columns a column at a time: first it finds the rows that pass all
// filters, and then it decodes only those, in full vectors. DuckDB would decode all rows of each
// vector in which one passes.
#pragma once

#include "sources/files/parquet/flat_column.hpp"

namespace scoter {

/// For one thread of a scan, from which it learns in which order to filter.
class GroupDecoder {
 public:
  /// Takes over the row group that DuckDB has prepared in `state`. If it can't, that is as it was.
  bool begin(ClientContext& context, duckdb::ParquetReader& file,
             duckdb::ParquetReaderScanState& state);
  /// Gives how many of the row group's rows it has passed on the way, and 0 at its end.
  uint32_t next(DataChunk& chunk);

 private:
  struct Column {
    ColumnPages pages;
    FlatColumn values;
    duckdb::ColumnReader* reader = nullptr;
    const duckdb_parquet::ColumnMetaData* stored = nullptr;
    bool is_loaded = false;
    // Of its filter, in the last row group.
    double passing = 0.5;
    double entries_of_a_row = 1;
    size_t rest = 0;  // row groups for which it is left out
  };

  bool find_columns(ClientContext& context, duckdb::ParquetReader& file,
                    const duckdb_parquet::RowGroup& group);
  void load(duckdb::Allocator& allocator, std::span<Column> columns);
  void drop_deleted(duckdb::DeleteFilter& deleted);
  void filter(ClientContext& context, duckdb::ParquetReader& file);

  duckdb::ParquetReaderScanState* state_ = nullptr;
  std::vector<Column> columns_;
  std::vector<uint32_t> all_;  // the numbers from 0 on
  std::vector<uint32_t> kept_;
  uint32_t group_rows_ = 0;
  Places rows_;
  size_t given_ = 0;
  uint32_t passed_ = 0;
  bool kept_many_ = false;  // of the last row group
};

}  // namespace scoter
