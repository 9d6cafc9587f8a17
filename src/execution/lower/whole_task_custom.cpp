#include "execution/lower/whole_task_custom.hpp"

#include "execution/lower/lower_custom.hpp"

namespace scoter {
namespace {

class WholeTaskCustom final : public duckdb::PhysicalOperator {
 public:
  WholeTaskCustom(duckdb::PhysicalPlan& plan, PhysicalOperator& input, Custom custom,
                  ProcessorFactory factory)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, custom.types,
                         input.estimated_cardinality),
        custom_(std::move(custom)),
        factory_(std::move(factory)) {
    children.push_back(input);
  }

  std::string GetName() const override { return custom_.name; }
  bool IsSink() const override { return true; }
  bool IsSource() const override { return true; }
  bool SinkOrderDependent() const override { return true; }
  duckdb::OrderPreservationType SourceOrder() const override {
    return duckdb::OrderPreservationType::FIXED_ORDER;
  }

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(
      ClientContext& context) const override {
    auto own = make_uniq<Processed>();
    own->processor = begin_processor(custom_, factory_, children[0].get().types, context);
    own->rows = TaskContext(context).row_store(types);
    own->output.Initialize(context, types);
    return own;
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext& context, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    auto& own = input.global_state.Cast<Processed>();
    own.keep_all(context.client, [&] { return own.processor->process(chunk, own.output); });
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline&, duckdb::Event&, ClientContext& context,
                                    duckdb::OperatorSinkFinalizeInput& input) const override {
    auto& own = input.global_state.Cast<Processed>();
    own.keep_all(context, [&] { return own.processor->finish(own.output); });
    own.processor.reset();
    return duckdb::SinkFinalizeType::READY;
  }

  duckdb::unique_ptr<duckdb::GlobalSourceState> GetGlobalSourceState(
      ClientContext&) const override {
    return make_uniq<Position>();
  }

 protected:
  duckdb::SourceResultType GetDataInternal(duckdb::ExecutionContext&, DataChunk& chunk,
                                           duckdb::OperatorSourceInput& input) const override {
    const auto& rows = *sink_state->Cast<Processed>().rows;
    auto& position = input.global_state.Cast<Position>().in_rows;
    if (!position) rows.InitializeScan(position.emplace());
    return rows.Scan(*position, chunk) ? duckdb::SourceResultType::HAVE_MORE_OUTPUT
                                       : duckdb::SourceResultType::FINISHED;
  }

 private:
  struct Processed final : duckdb::GlobalSinkState {
    // Calls `step` until it gives false.
    void keep_all(const ClientContext& context, const std::function<bool()>& step) {
      for (bool has_more = true; has_more;) {
        if (context.interrupted) throw duckdb::InterruptException();
        output.Reset();
        has_more = step();
        rows->Append(output);
      }
    }

    std::unique_ptr<Processor> processor;
    std::unique_ptr<duckdb::ColumnDataCollection> rows;
    DataChunk output;
  };

  struct Position final : duckdb::GlobalSourceState {
    std::optional<duckdb::ColumnDataScanState> in_rows;
  };

  Custom custom_;
  ProcessorFactory factory_;
};

}  // namespace

duckdb::PhysicalOperator& whole_task_custom(duckdb::PhysicalPlanGenerator& planner,
                                            duckdb::PhysicalOperator& input, Custom custom,
                                            ProcessorFactory factory) {
  return planner.Make<WholeTaskCustom>(input, std::move(custom), std::move(factory));
}

}  // namespace scoter
