#include "execution/python/map_processor.hpp"

#include <arrow/util/byte_size.h>

#include <duckdb/function/create_sort_key.hpp>

#include "base/archive.hpp"
#include "execution/python/calls.hpp"

namespace scoter {
namespace {

// A call then costs little beside its rows, and those stay in the processor's cache.
constexpr idx_t kUsualBatchRows = 32'768;
constexpr uint64_t kUsualBatchBytes = uint64_t{4} << 20U;
// Slow code gets fewer rows, so that the cores can share even a small input.
constexpr double kUsualSeconds = 0.5;
constexpr idx_t kFirstBatchRows = 64;

class BatchMapper final : public Processor {
 public:
  BatchMapper(const Custom& custom, Types input)
      : mapping_(decode<Mapping>(custom.arguments)),
        input_(std::move(input)),
        has_groups_(custom.partitioned_by.has_value()) {
    if (mapping_.columns.size() > input_.size())
      throw duckdb::InvalidInputException("refused a fragment that is damaged");
  }

  void begin(const TaskContext& task) override {
    task_ = std::make_unique<TaskContext>(task);
    calls_ = std::make_unique<Calls>(task.client(), mapping_.code);
    writer_ = std::make_unique<BatchWriter>(
        task.client(), Types(input_.begin(), input_.begin() + std::ssize(mapping_.columns)),
        mapping_.columns, mapping_.code.is_lossless);
  }

  bool process(DataChunk& input, DataChunk& output) override {
    if (!std::exchange(is_in_chunk_, true)) {
      chunk_start_ = position_;
      if (has_groups_) find_groups(input);
    }
    while (!give(output, /*is_at_end=*/false)) {
      is_in_chunk_ = position_ < chunk_start_ + input.size();
      if (!is_in_chunk_) return false;
      take(input);
    }
    return true;
  }

  bool finish(DataChunk& output) override {
    if (!is_ready_) {
      close_group(position_);
      close_request();
    }
    return give(output, /*is_at_end=*/true);
  }

 private:
  // As far as the request goes. That holds only whole groups, but many small ones together.
  void take(DataChunk& input) {
    uint64_t end = chunk_start_ + input.size();
    const uint64_t enough =
        request_start_ +
        (mapping_.batch_rows > 0 ? mapping_.batch_rows : std::min(rows_by_bytes_, rows_by_time_));
    bool is_full = !has_groups_ && end >= enough;
    if (is_full) end = enough;
    for (; !is_full && !group_starts_.empty(); group_starts_.pop_front()) {
      close_group(group_starts_.front());
      is_full = group_start_ >= enough;
      if (is_full) end = group_start_;
    }
    const idx_t count = end - position_;
    writer_->expect(std::min<idx_t>(enough - request_start_, rows_by_bytes_));
    if (count > 0)
      writer_->append(input, duckdb::SelectionVector(position_ - chunk_start_, count), count);
    position_ = end;
    if (is_full) close_request();
    if (has_groups_ && writer_->rows() >= rows_by_bytes_) close_batch();
  }

  void find_groups(DataChunk& input) {
    const size_t width = mapping_.columns.size();
    const Columns columns = column_range(width, input_.size() - width);
    if (columns.empty()) return;
    DataChunk keys;
    keys.InitializeEmpty(Types(input_.begin() + std::ssize(mapping_.columns), input_.end()));
    keys.ReferenceColumns(input, {columns.begin(), columns.end()});
    Vector encoded(LogicalTypeId::BLOB);
    const duckdb::OrderModifiers any(duckdb::OrderType::ASCENDING,
                                     duckdb::OrderByNullType::NULLS_LAST);
    duckdb::CreateSortKeyHelpers::CreateSortKey(
        keys, duckdb::vector<duckdb::OrderModifiers>(columns.size(), any), encoded);
    encoded.Flatten(input.size());
    for (idx_t row = 0; row < input.size(); ++row) {
      const auto& own = duckdb::FlatVector::GetData<duckdb::string_t>(encoded)[row];
      const std::string_view key(own.GetData(), own.GetSize());
      if (key == last_key_) continue;
      group_starts_.push_back(chunk_start_ + row);
      last_key_ = key;
    }
  }

  void close_group(uint64_t end) {
    if (end > group_start_) groups_.push_back(end - std::exchange(group_start_, end));
  }

  void close_batch() {
    const idx_t rows = writer_->rows();
    if (rows == 0) return;
    const auto bytes = static_cast<uint64_t>(
        arrow::util::TotalBufferSize(*request_.batches.emplace_back(writer_->finish())));
    filling_.memory.push_back(task_->reserve(bytes));
    rows_by_bytes_ = std::clamp<idx_t>(kUsualBatchBytes * rows / (bytes + 1), 1, kUsualBatchRows);
  }

  void close_request() {
    close_batch();
    filling_.rows = position_ - std::exchange(request_start_, position_);
    is_ready_ = filling_.rows > 0;
    if (has_groups_) request_.header["groups"] = std::exchange(groups_, {});
  }

  // Whether it has filled `output`. Otherwise no request is left waiting.
  bool give(DataChunk& output, bool is_at_end) {
    while (true) {
      if (is_ready_ && calls_->try_start(request_, /*is_last=*/false)) {
        is_ready_ = false;
        sent_.push_back(std::exchange(filling_, {}));
      }
      if (DataChunk* rows = reader_ ? reader_->next() : nullptr) {
        // Only Arrow's null type has another one here.
        for (idx_t i = 0; i < output.ColumnCount(); ++i)
          duckdb::VectorOperations::DefaultCast(rows->data[i], output.data[i], rows->size());
        output.SetCardinality(*rows);
        return true;
      }
      reader_.reset();
      if (!calls_->has_results() || (!is_ready_ && !is_at_end)) return false;
      const auto [header, rows] = calls_->take();
      const double fitting = kUsualSeconds * static_cast<double>(sent_.front().rows) /
                             header.at("seconds").get<double>();
      // Never down: the time may be that of each call, whatever its rows.
      rows_by_time_ =
          std::max(rows_by_time_, static_cast<idx_t>(std::min<double>(fitting, kUsualBatchRows)));
      sent_.pop_front();
      reader_ = std::make_unique<BatchReader>(task_->client(), rows);
    }
  }

  struct Held {
    uint64_t rows = 0;
    std::vector<std::shared_ptr<void>> memory;
  };

  Mapping mapping_;
  Types input_;
  bool has_groups_;
  std::unique_ptr<TaskContext> task_;
  std::unique_ptr<BatchWriter> writer_;
  // Neither the width of rows nor the speed of the code is known at first.
  idx_t rows_by_bytes_ = kFirstBatchRows;
  idx_t rows_by_time_ = has_groups_ ? 1 : kFirstBatchRows;

  // These count all rows of the input.
  uint64_t position_ = 0;
  uint64_t chunk_start_ = 0;
  uint64_t request_start_ = 0;
  uint64_t group_start_ = 0;
  std::deque<uint64_t> group_starts_;  // the later ones of this chunk
  bool is_in_chunk_ = false;
  std::string last_key_;

  Calls::Request request_;
  std::vector<uint64_t> groups_;  // the size of each of its groups
  Held filling_;
  bool is_ready_ = false;
  std::deque<Held> sent_;
  std::unique_ptr<BatchReader> reader_;
  std::unique_ptr<Calls> calls_;
};

}  // namespace

std::unique_ptr<Processor> python_processor(const Custom& custom, const Types& input) {
  return std::make_unique<BatchMapper>(custom, input);
}

}  // namespace scoter
