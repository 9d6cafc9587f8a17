#include "execution/exchange/source.hpp"

#include "execution/exchange/merger.hpp"
#include "execution/exchange/page_codec.hpp"

namespace scoter {
namespace {

using duckdb::OperatorSourceInput;
using duckdb::PhysicalOperator;
using duckdb::SourceResultType;

struct Reading {
  Read read;
  std::shared_ptr<Input> input;
  std::shared_ptr<Meter> meter;
};

// Threads take pages in turn, and decode them side by side.
struct Position {
  std::mutex mutex;
  size_t next_slice = 0;
  idx_t next_batch = 0;
  std::unique_ptr<PageStream> stream;
  std::optional<Merger> merger;
};

struct Threads final : duckdb::GlobalSourceState {
  explicit Threads(idx_t own_most) : most(own_most) {}
  idx_t MaxThreads() override { return most; }

  idx_t most;
};

struct SliceCursor final : duckdb::LocalSourceState {
  // A chunk costs each operator as much as a hundred rows, and a wide shuffle makes tiny ones.
  void fill(DataChunk& chunk) {
    constexpr idx_t kFewRows = 256;
    const auto fits = [&](idx_t rows) {
      return rows > 0 && rows < kFewRows && chunk.size() + rows <= STANDARD_VECTOR_SIZE;
    };
    if (!fits(rows_of_next_chunk(page))) {
      decode_chunk(page, chunk);
      return;
    }
    if (few.data.empty()) few.Initialize(duckdb::Allocator::DefaultAllocator(), chunk.GetTypes());
    do {
      few.Reset();
      decode_chunk(page, few);
      chunk.Append(few);
    } while (fits(rows_of_next_chunk(page)));
  }

  Bytes page;
  idx_t batch = 0;
  DataChunk few;
};

class PhysicalSource final : public PhysicalOperator {
 public:
  PhysicalSource(duckdb::PhysicalPlan& plan, Reading reading, idx_t rows)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, reading.read.types, rows),
        reading_(std::move(reading)) {}

  std::string GetName() const override { return "SCOTER_READ"; }
  duckdb::InsertionOrderPreservingMap<std::string> ParamsToString() const override {
    duckdb::InsertionOrderPreservingMap<std::string> parameters;
    parameters["Stage"] = std::to_string(reading_.read.stage);
    return parameters;
  }

  bool IsSource() const override { return true; }
  bool ParallelSource() const override { return true; }
  bool SupportsPartitioning(const duckdb::OperatorPartitionInfo& wanted) const override {
    return !wanted.RequiresPartitionColumns() && !is_serial();
  }
  duckdb::OrderPreservationType SourceOrder() const override {
    using Order = duckdb::OrderPreservationType;
    return reading_.read.sorted ? Order::FIXED_ORDER : Order::INSERTION_ORDER;
  }

  duckdb::unique_ptr<duckdb::GlobalSourceState> GetGlobalSourceState(
      ClientContext&) const override {
    position_ = std::make_unique<Position>();
    return make_uniq<Threads>(is_serial() ? 1
                                          : 1 + (estimated_cardinality / DEFAULT_ROW_GROUP_SIZE));
  }

  duckdb::unique_ptr<duckdb::LocalSourceState> GetLocalSourceState(
      duckdb::ExecutionContext&, duckdb::GlobalSourceState&) const override {
    return make_uniq<SliceCursor>();
  }

  duckdb::OperatorPartitionData GetPartitionData(
      duckdb::ExecutionContext&, DataChunk&, duckdb::GlobalSourceState&,
      duckdb::LocalSourceState& reader, const duckdb::OperatorPartitionInfo&) const override {
    return duckdb::OperatorPartitionData(reader.Cast<SliceCursor>().batch);
  }

  duckdb::ProgressData GetProgress(ClientContext&, duckdb::GlobalSourceState&) const override {
    const auto total = static_cast<double>(std::max<idx_t>(estimated_cardinality, 1));
    return {.done = std::min(static_cast<double>(rows_given_.load()), total), .total = total};
  }

 protected:
  SourceResultType GetDataInternal(duckdb::ExecutionContext& context, DataChunk& chunk,
                                   OperatorSourceInput& call) const override {
    const auto result =
        reading_.read.merges ? merge(context.client, chunk, call) : concatenate(chunk, call);
    reading_.meter->rows_in += chunk.size();
    rows_given_ += chunk.size();
    return result;
  }

 private:
  bool is_serial() const { return reading_.read.merges || reading_.input->is_limited(); }

  SourceResultType concatenate(DataChunk& chunk, OperatorSourceInput& call) const {
    auto& reader = call.local_state.Cast<SliceCursor>();
    Position& position = *position_;
    Input& input = *reading_.input;
    while (reader.page.view.empty()) {
      const std::scoped_lock lock(position.mutex);
      if (!position.stream) {
        if (position.next_slice == input.slices()) return SourceResultType::FINISHED;
        if (!input.is_ready(position.next_slice, call.interrupt_state)) {
          return SourceResultType::BLOCKED;
        }
        position.stream = input.open(position.next_slice);
        ++position.next_slice;
      }
      if (auto page = position.stream->next()) {
        reader.page = std::move(*page);
        reader.batch = position.next_batch++;
      } else {
        position.stream.reset();
      }
    }
    reader.fill(chunk);
    return SourceResultType::HAVE_MORE_OUTPUT;
  }

  SourceResultType merge(ClientContext& context, DataChunk& chunk,
                         OperatorSourceInput& call) const {
    Position& position = *position_;
    Input& input = *reading_.input;
    if (!position.merger) {
      for (; position.next_slice < input.slices(); ++position.next_slice) {
        if (!input.is_ready(position.next_slice, call.interrupt_state)) {
          return SourceResultType::BLOCKED;
        }
      }
      std::vector<std::unique_ptr<PageStream>> runs(input.slices());
      for (size_t slice = 0; slice < runs.size(); ++slice) runs[slice] = input.open(slice);
      position.merger.emplace(context, types, std::move(runs));
    }
    position.merger->next(chunk);
    return chunk.size() == 0 ? SourceResultType::FINISHED : SourceResultType::HAVE_MORE_OUTPUT;
  }

  Reading reading_;
  // Not in DuckDB's state, which one of its threads may free after the query and its connection
  // have ended. If a page were then its database's last owner, that thread would wait for itself.
  mutable std::atomic<uint64_t> rows_given_ = 0;
  mutable std::unique_ptr<Position> position_;
};

class LogicalSource final : public duckdb::LogicalExtensionOperator {
 public:
  LogicalSource(Reading reading, idx_t table_index)
      : reading_(std::move(reading)), table_index_(table_index) {}

  std::string GetName() const override { return "SCOTER_READ"; }
  bool SupportSerialization() const override { return false; }
  duckdb::vector<idx_t> GetTableIndex() const override { return {table_index_}; }
  Bindings GetColumnBindings() override {
    return GenerateColumnBindings(table_index_, reading_.read.types.size());
  }

  PhysicalOperator& CreatePlan(ClientContext&, duckdb::PhysicalPlanGenerator& planner) override {
    return planner.Make<PhysicalSource>(reading_, estimated_cardinality);
  }

 protected:
  void ResolveTypes() override { types = reading_.read.types; }

 private:
  Reading reading_;
  idx_t table_index_;
};

}  // namespace

OwnedOperator make_source(const Read& read, idx_t table_index, std::shared_ptr<Input> input,
                          std::shared_ptr<Meter> meter) {
  return make_uniq<LogicalSource>(Reading{read, std::move(input), std::move(meter)}, table_index);
}

}  // namespace scoter
