#include "execution/lower/lower_custom.hpp"

#include <duckdb/parallel/pipeline.hpp>

namespace scoter {

class PhysicalCustom final : public duckdb::PhysicalOperator {
 public:
  PhysicalCustom(duckdb::PhysicalPlan& plan, PhysicalOperator& input, Custom custom,
                 ProcessorFactory factory)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, custom.types,
                         input.estimated_cardinality),
        custom_(std::move(custom)),
        factory_(std::move(factory)) {
    children.push_back(input);
  }

  std::string GetName() const override { return custom_.name; }
  bool ParallelOperator() const override { return !needs_order_ || !may_hold_rows_; }
  bool RequiresFinalExecute() const override { return true; }

  // DuckDB orders a pipeline's rows by the batch that their thread is reading, so rows that were
  // held back would land in a later one.
  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta) override {
    PhysicalOperator::BuildPipelines(current, meta);
    const auto sink = current.GetSink();
    needs_order_ = sink && sink->RequiredPartitionInfo().AnyRequired();
    if (needs_order_) may_hold_rows_ = overrides_finish();
  }

  duckdb::unique_ptr<duckdb::OperatorState> GetOperatorState(
      duckdb::ExecutionContext&) const override {
    auto running = make_uniq<Running>();
    running->processor = make_processor();
    return running;
  }

  duckdb::OperatorResultType Execute(duckdb::ExecutionContext&, DataChunk& input, DataChunk& output,
                                     duckdb::GlobalOperatorState&,
                                     duckdb::OperatorState& state) const override {
    using Next = duckdb::OperatorResultType;
    return state.Cast<Running>().processor->process(input, output) ? Next::HAVE_MORE_OUTPUT
                                                                   : Next::NEED_MORE_INPUT;
  }

  duckdb::OperatorFinalizeResultType FinalExecute(duckdb::ExecutionContext&, DataChunk& output,
                                                  duckdb::GlobalOperatorState&,
                                                  duckdb::OperatorState& state) const override {
    using Next = duckdb::OperatorFinalizeResultType;
    const bool has_more = state.Cast<Running>().processor->finish(output);
    if (!may_hold_rows_ && output.size() > 0) {
      throw duckdb::InvalidInputException(
          "The operator '%s' holds rows back, so it must not call Processor::finish. Return false "
          "in its place",
          custom_.name);
    }
    return has_more ? Next::HAVE_MORE_OUTPUT : Next::FINISHED;
  }

 private:
  struct Running final : duckdb::OperatorState {
    std::unique_ptr<Processor> processor;
  };

  std::unique_ptr<Processor> make_processor() const {
    auto processor = factory_(custom_, children[0].get().types);
    if (!processor) {
      throw duckdb::InvalidInputException("The factory of the operator '%s' gave null",
                                          custom_.name);
    }
    return processor;
  }

  // Asks a processor that has got no rows, as that of an idle thread is asked.
  bool overrides_finish() const {
    const auto idle = make_processor();
    DataChunk unused;
    unused.Initialize(duckdb::Allocator::DefaultAllocator(), types);
    const bool has_more = idle->finish(unused);
    return has_more || unused.size() > 0 || idle->may_hold_rows_;
  }

  Custom custom_;
  ProcessorFactory factory_;
  bool needs_order_ = false;
  bool may_hold_rows_ = true;
};

namespace {

class LogicalCustom final : public duckdb::LogicalExtensionOperator {
 public:
  LogicalCustom(Custom custom, ProcessorFactory factory, idx_t table_index)
      : custom_(std::move(custom)), factory_(std::move(factory)), table_index_(table_index) {}

  std::string GetName() const override { return custom_.name; }
  bool SupportSerialization() const override { return false; }
  duckdb::vector<idx_t> GetTableIndex() const override { return {table_index_}; }
  Bindings GetColumnBindings() override {
    return GenerateColumnBindings(table_index_, custom_.types.size());
  }

  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    return planner.Make<PhysicalCustom>(planner.CreatePlan(*children[0]), custom_, factory_);
  }

 protected:
  void ResolveTypes() override { types = custom_.types; }

 private:
  Custom custom_;
  ProcessorFactory factory_;
  idx_t table_index_;
};

}  // namespace

OwnedOperator lower_custom(const Custom& custom, ProcessorFactory factory, idx_t table_index) {
  return make_uniq<LogicalCustom>(custom, std::move(factory), table_index);
}

}  // namespace scoter
