#include "execution/python/batches.hpp"

#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/api.h>

#include "execution/arrow/arrow_check.hpp"
#include "execution/arrow/arrow_values.hpp"

namespace scoter {
namespace {

// Copies only what is small.
class PartsOfStream final : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, int64_t size) override {
    small_.append(static_cast<const char*>(data), static_cast<size_t>(size));
    size_ += size;
    return {};
  }
  arrow::Status Write(const std::shared_ptr<arrow::Buffer>& data) override {
    constexpr int64_t kLargeBytes = 32'768;
    if (data->size() < kLargeBytes) return Write(data->data(), data->size());
    parts.insert(parts.end(), {arrow::Buffer::FromString(std::exchange(small_, {})), data});
    size_ += data->size();
    return {};
  }
  arrow::Status Close() override {
    parts.push_back(arrow::Buffer::FromString(std::exchange(small_, {})));
    return {};
  }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return size_; }

  arrow::BufferVector parts;

 private:
  std::string small_;
  int64_t size_ = 0;
};

}  // namespace

BatchWriter::BatchWriter(ClientContext& context, Types types, duckdb::vector<std::string> names,
                         bool is_lossless)
    : types_(std::move(types)), names_(std::move(names)) {
  properties_.time_zone = context.GetClientProperties().time_zone;
  properties_.arrow_lossless_conversion = is_lossless;
  properties_.client_context = &context;
  ArrowSchema schema{};
  describe_for_arrow(types_, names_, properties_, schema);
  schema_ = or_throw(arrow::ImportSchema(&schema));
}

// As a chunk of its own, because DuckDB writes past its buffer when it appends a part of a UNION.
void BatchWriter::append(DataChunk& chunk, const duckdb::SelectionVector& rows, idx_t count) {
  DataChunk part;
  if (!types_.empty()) part.InitializeEmpty(types_);
  for (size_t i = 0; i < types_.size(); ++i) {
    Vector& values = part.data[i];
    values.Reference(chunk.data[i]);
    if (count < chunk.size()) values.Slice(rows, count);
    // DuckDB's appender goes bit by bit through any mask, and Parquet's dictionaries all have one.
    values.Flatten(count);
    auto& validity = duckdb::FlatVector::Validity(values);
    if (validity.CheckAllValid(count)) validity.Reset(count);
  }
  part.SetCardinality(count);
  require_arrow_keeps(part, names_, properties_);
  if (!appender_) {
    appender_.emplace(
        types_, expected_, properties_,
        duckdb::ArrowTypeExtensionData::GetExtensionTypes(*properties_.client_context, types_));
  }
  appender_->Append(part, 0, count, count);
}

std::shared_ptr<arrow::RecordBatch> BatchWriter::finish() {
  ArrowArray array = appender_.value().Finalize();  // NOLINT(bugprone-unchecked-optional-access)
  appender_.reset();
  return or_throw(arrow::ImportRecordBatch(&array, schema_));
}

arrow::BufferVector serialize(const arrow::RecordBatchVector& batches) {
  PartsOfStream out;
  auto options = arrow::ipc::IpcWriteOptions::Defaults();
  options.use_threads = false;
  or_throw(arrow::ipc::WriteRecordBatchStream(batches, options, &out));
  or_throw(out.Close());
  return std::move(out.parts);
}

BatchReader::BatchReader(ClientContext& context, std::shared_ptr<arrow::Buffer> serialized)
    : context_(context) {
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.use_threads = false;
  const auto batches = or_throw(arrow::ipc::RecordBatchStreamReader::Open(
      std::make_shared<arrow::io::BufferReader>(std::move(serialized)), options));
  ArrowArrayStream stream{};
  or_throw(arrow::ExportRecordBatchReader(batches, &stream));
  stream_.arrow_array_stream = checked_for_duckdb(stream);
  duckdb::ArrowSchemaWrapper schema;
  stream_.GetSchema(schema);
  duckdb::ArrowTableFunction::PopulateArrowTableSchema(context, schema_, schema.arrow_schema);
  chunk_.Initialize(context, schema_.GetTypes());
}

DataChunk* BatchReader::next() {
  const auto left = [&] {
    return static_cast<idx_t>(position_->chunk->arrow_array.length) - position_->chunk_offset;
  };
  while (!position_ || left() == 0) {
    auto batch = stream_.GetNextChunk();
    if (!batch->arrow_array.release) return nullptr;
    position_.emplace(make_uniq<duckdb::ArrowArrayWrapper>(), context_).chunk = std::move(batch);
  }
  chunk_.Reset();
  chunk_.SetCardinality(std::min<idx_t>(left(), STANDARD_VECTOR_SIZE));
  duckdb::ArrowTableFunction::ArrowToDuckDB(*position_, schema_.GetColumns(), chunk_);
  position_->chunk_offset += chunk_.size();
  return &chunk_;
}

}  // namespace scoter
