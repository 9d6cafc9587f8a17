#include "execution/exchange/sink.hpp"

namespace scoter {
namespace {

using duckdb::PhysicalOperator;
using duckdb::PhysicalPlanGenerator;
using Finished = std::function<void(TaskOutput)>;

enum class Order : uint8_t { none, by_batch, one_thread };

struct Written final : duckdb::GlobalSinkState {
  std::mutex mutex;
  std::multimap<idx_t, TaskOutput> batches;
};

struct Writer final : duckdb::LocalSinkState {
  Writer(ClientContext& context, const Types& types, const Output& output, Packing packing)
      : partitioner(context, types, output, packing) {}

  void hand_over(Written& written) {
    TaskOutput pages = partitioner.take();
    const std::scoped_lock lock(written.mutex);
    written.batches.emplace(batch, std::move(pages));
  }

  Partitioner partitioner;
  idx_t batch = 0;
};

class PhysicalSink final : public PhysicalOperator {
 public:
  PhysicalSink(duckdb::PhysicalPlan& plan, PhysicalOperator& input, Output output, Packing packing,
               Order order, Finished finished)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, {LogicalTypeId::BOOLEAN},
                         0),
        output_(std::move(output)),
        packing_(packing),
        order_(order),
        finished_(std::move(finished)) {
    children.push_back(input);
  }

  std::string GetName() const override { return "SCOTER_WRITE"; }
  bool IsSink() const override { return true; }
  // One source that can't tell would stop the whole progress bar.
  duckdb::ProgressData GetSinkProgress(ClientContext&, duckdb::GlobalSinkState&,
                                       const duckdb::ProgressData source) const override {
    return source.IsValid() ? source : duckdb::ProgressData{.total = 1};
  }
  bool IsSource() const override { return true; }
  bool ParallelSink() const override { return order_ != Order::one_thread; }
  bool SinkOrderDependent() const override { return order_ != Order::none; }
  duckdb::OperatorPartitionInfo RequiredPartitionInfo() const override {
    return duckdb::OperatorPartitionInfo(order_ == Order::by_batch);
  }

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(ClientContext&) const override {
    return make_uniq<Written>();
  }

  duckdb::unique_ptr<duckdb::LocalSinkState> GetLocalSinkState(
      duckdb::ExecutionContext& context) const override {
    return make_uniq<Writer>(context.client, children[0].get().types, output_, packing_);
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    auto& writer = input.local_state.Cast<Writer>();
    if (order_ == Order::by_batch) writer.batch = writer.partition_info.batch_index.GetIndex();
    writer.partitioner.add(chunk);
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkNextBatchType NextBatch(duckdb::ExecutionContext&,
                                      duckdb::OperatorSinkNextBatchInput& input) const override {
    input.local_state.Cast<Writer>().hand_over(input.global_state.Cast<Written>());
    return duckdb::SinkNextBatchType::READY;
  }

  duckdb::SinkCombineResultType Combine(duckdb::ExecutionContext&,
                                        duckdb::OperatorSinkCombineInput& input) const override {
    input.local_state.Cast<Writer>().hand_over(input.global_state.Cast<Written>());
    return duckdb::SinkCombineResultType::FINISHED;
  }

  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline&, duckdb::Event&, ClientContext& context,
                                    duckdb::OperatorSinkFinalizeInput& input) const override {
    auto batches = std::move(input.global_state.Cast<Written>().batches);
    TaskOutput output(*context.db);
    for (TaskOutput& batch : std::views::values(batches)) output.append(std::move(batch));
    output.seal();
    finished_(std::move(output));
    return duckdb::SinkFinalizeType::READY;
  }

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext&, DataChunk&,
                                           duckdb::OperatorSourceInput&) const override {
    return duckdb::SourceResultType::FINISHED;
  }

 private:
  Output output_;
  Packing packing_;
  Order order_;
  Finished finished_;
};

class LogicalSink final : public duckdb::LogicalExtensionOperator {
 public:
  LogicalSink(OwnedOperator input, Output output, Packing packing, Finished finished)
      : output_(std::move(output)), packing_(packing), finished_(std::move(finished)) {
    children.push_back(std::move(input));
  }

  std::string GetName() const override { return "SCOTER_WRITE"; }
  bool SupportSerialization() const override { return false; }
  bool RequireOptimizer() const override { return false; }  // the head has optimized the plan

  PhysicalOperator& CreatePlan(ClientContext& context, PhysicalPlanGenerator& planner) override {
    auto& input = planner.CreatePlan(*children[0]);
    Order order = Order::none;
    if (output_.hash_keys.empty() &&
        PhysicalPlanGenerator::PreserveInsertionOrder(context, input)) {
      const bool batches = PhysicalPlanGenerator::UseBatchIndex(context, input);
      order = batches ? Order::by_batch : Order::one_thread;
    }
    return planner.Make<PhysicalSink>(input, output_, packing_, order, finished_);
  }

 protected:
  void ResolveTypes() override { types = {LogicalTypeId::BOOLEAN}; }

 private:
  Output output_;
  Packing packing_;
  Finished finished_;
};

}  // namespace

OwnedOperator make_sink(OwnedOperator input, Output output, Packing packing, Finished finished) {
  return make_uniq<LogicalSink>(std::move(input), std::move(output), packing, std::move(finished));
}

}  // namespace scoter
