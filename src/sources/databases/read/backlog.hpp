#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// A queue of chunks that spills.
class Backlog {
 public:
  explicit Backlog(ClientContext& context)
      : memory_(duckdb::BufferManager::GetBufferManager(context)) {}

  bool is_empty() const { return rows_ == 0; }
  idx_t rows() const { return rows_; }

  void push(DataChunk& chunk) {
    if (!newer_) newer_ = std::make_unique<duckdb::ColumnDataCollection>(memory_, chunk.GetTypes());
    newer_->Append(chunk);
    rows_ += chunk.size();
  }

  /// It must not be empty.
  std::unique_ptr<DataChunk> pop() {
    // A collection can't grow while it is scanned.
    if (!older_ || position_.next_row_index == older_->Count()) {
      position_ = {};
      older_ = std::move(newer_);
      older_->InitializeScan(position_, duckdb::ColumnDataScanProperties::DISALLOW_ZERO_COPY);
    }
    auto chunk = std::make_unique<DataChunk>();
    older_->InitializeScanChunk(*chunk);
    older_->Scan(position_, *chunk);
    rows_ -= chunk->size();
    return chunk;
  }

 private:
  duckdb::BufferManager& memory_;
  std::unique_ptr<duckdb::ColumnDataCollection> older_;
  std::unique_ptr<duckdb::ColumnDataCollection> newer_;
  duckdb::ColumnDataScanState position_;
  idx_t rows_ = 0;
};

}  // namespace scoter
