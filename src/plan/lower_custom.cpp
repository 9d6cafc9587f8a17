#include "plan/lower_custom.hpp"

namespace scoter {
namespace {

struct Running final : duckdb::OperatorState {
  std::unique_ptr<Processor> processor;
};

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
  bool ParallelOperator() const override { return true; }
  bool RequiresFinalExecute() const override { return true; }

  duckdb::unique_ptr<duckdb::OperatorState> GetOperatorState(
      duckdb::ExecutionContext&) const override {
    auto running = make_uniq<Running>();
    running->processor = factory_(custom_, children[0].get().types);
    if (!running->processor) {
      throw duckdb::InvalidInputException("The factory of the operator '%s' gave null",
                                          custom_.name);
    }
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
    return state.Cast<Running>().processor->finish(output) ? Next::HAVE_MORE_OUTPUT
                                                           : Next::FINISHED;
  }

 private:
  Custom custom_;
  ProcessorFactory factory_;
};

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
