// One column of a row group, of which any rows can be had without decoding the others. Its entries
// are the values of its dictionary, then those of its plain pages, and last a NULL.
#pragma once

#include "sources/files/parquet/column_pages.hpp"

namespace scoter {

class FlatColumn {
 public:
  /// DuckDB's `reader` of the column turns the stored values into its own, and checks them.
  void decode(std::span<ColumnPage> pages, uint32_t rows, duckdb::ColumnReader& reader);
  void release() { entries_.reset(); }

  const Vector& entries() const { return entries_->data; }
  /// Those that a row may have.
  uint32_t entry_count() const { return null_entry_ + (presence_.has_nulls() ? 1 : 0); }

  // These take at most a vector of rows.
  void find_entries(Places rows, uint32_t* numbers) const;
  /// Into an empty flat vector.
  void copy(Places rows, Vector& values) const;
  /// As a dictionary, where that may save work on so many rows of the row group.
  void give(Places rows, size_t all_rows, Vector& values) const;

 private:
  duckdb::buffer_ptr<duckdb::VectorChildBuffer> entries_;
  uint32_t null_entry_ = 0;
  EntryNumbers numbers_;
  Presence presence_;
};

}  // namespace scoter
