// Rows on their way to Python and back, as Arrow's record batches.
#pragma once

#include <arrow/record_batch.h>

#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/function/table/arrow.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {

inline void or_throw(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw duckdb::OutOfMemoryException(status.message());
  if (!status.ok())
    throw duckdb::InvalidInputException("Can't pass rows to or from Python: %s", status.message());
}

template <class T>
T or_throw(arrow::Result<T> result) {
  or_throw(result.status());
  return std::move(result).ValueUnsafe();
}

class BatchWriter {
 public:
  BatchWriter(ClientContext& context, Types types, duckdb::vector<std::string> names,
              bool is_lossless);

  /// Makes room in the next batch.
  void expect(idx_t rows) { expected_ = rows; }
  /// The `rows` ascend. Throws if Arrow would change a value.
  void append(DataChunk& chunk, const duckdb::SelectionVector& rows, idx_t count);
  /// Of the rows that no batch has yet.
  idx_t rows() const { return appender_ ? appender_->RowCount() : 0; }
  std::shared_ptr<arrow::RecordBatch> finish();

 private:
  Types types_;
  duckdb::vector<std::string> names_;
  duckdb::ClientProperties properties_;
  std::shared_ptr<arrow::Schema> schema_;
  idx_t expected_ = STANDARD_VECTOR_SIZE;
  std::optional<duckdb::ArrowAppender> appender_;
};

/// One or more batches in Arrow's IPC format, in parts that refer to their own buffers.
arrow::BufferVector serialize(const arrow::RecordBatchVector& batches);

/// Reads that format.
class BatchReader {
 public:
  BatchReader(ClientContext& context, std::shared_ptr<arrow::Buffer> serialized);

  /// The next rows, in the types that DuckDB takes Arrow's for. Null after the last.
  DataChunk* next();

 private:
  ClientContext& context_;
  duckdb::ArrowArrayStreamWrapper stream_;
  duckdb::ArrowTableSchema schema_;
  std::optional<duckdb::ArrowScanLocalState> position_;
  DataChunk chunk_;
};

}  // namespace scoter
