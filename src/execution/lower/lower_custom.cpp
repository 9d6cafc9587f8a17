#include "execution/lower/lower_custom.hpp"

#include <duckdb/parallel/pipeline.hpp>

#include "execution/lower/whole_task_custom.hpp"
#include "plan/duckdb_plan.hpp"

namespace scoter {

std::unique_ptr<Processor> begin_processor(const Custom& custom, const ProcessorFactory& factory,
                                           const Types& input, ClientContext& context) {
  auto processor = factory(custom, input);
  if (!processor) {
    throw duckdb::InvalidInputException("The factory of the operator '%s' gave null", custom.name);
  }
  processor->begin(TaskContext(context));
  return processor;
}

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
    if (needs_order_) may_hold_rows_ = overrides_finish(current.GetClientContext());
  }

  duckdb::unique_ptr<duckdb::OperatorState> GetOperatorState(
      duckdb::ExecutionContext& context) const override {
    auto running = make_uniq<Running>();
    running->processor =
        begin_processor(custom_, factory_, children[0].get().types, context.client);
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

  // Asks a processor that has got no rows, as that of an idle thread is asked.
  bool overrides_finish(ClientContext& context) const {
    const auto idle = begin_processor(custom_, factory_, children[0].get().types, context);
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

// DuckDB may then end the pipeline without asking its operators for the rows that they hold.
bool may_end_early(const duckdb::PhysicalOperator& input) {
  if (input.type == duckdb::PhysicalOperatorType::STREAMING_LIMIT) return true;
  if (input.IsSink() && input.children.size() == 1) return false;  // it begins the pipeline
  bool may = false;
  for (const auto& child : input.children) may |= may_end_early(child);
  return may;
}

class LogicalCustom final : public CustomOperator {
 public:
  LogicalCustom(Custom custom, ProcessorFactory factory, idx_t table_index)
      : custom_(std::move(custom)), factory_(std::move(factory)), table_index_(table_index) {}

  std::string GetName() const override { return custom_.name; }
  const Custom& custom() const override { return custom_; }
  bool SupportSerialization() const override { return false; }
  duckdb::vector<idx_t> GetTableIndex() const override { return {table_index_}; }
  Bindings GetColumnBindings() override {
    return GenerateColumnBindings(table_index_, custom_.types.size());
  }

  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    auto& input = planner.CreatePlan(*children[0]);
    if (custom_.partitioned_by || !custom_.sorted_by.empty() || may_end_early(input))
      return whole_task_custom(planner, input, custom_, factory_);
    return planner.Make<PhysicalCustom>(input, custom_, factory_);
  }

 protected:
  void ResolveTypes() override { types = custom_.types; }

 private:
  Custom custom_;
  ProcessorFactory factory_;
  idx_t table_index_;
};

bool starts_with_keys(const std::vector<SortKey>& order, const std::vector<SortKey>& keys) {
  const auto is_alike = [](const SortKey& a, const SortKey& b) {
    return a.column == b.column && a.direction == b.direction && a.nulls == b.nulls;
  };
  return std::ranges::equal(std::views::take(order, std::ssize(keys)), keys, is_alike);
}

}  // namespace

bool comes_sorted(const Node& node, std::vector<SortKey> keys) {
  if (const auto* sort = node.as<Sort>()) return starts_with_keys(sort->keys, keys);
  const auto* custom = node.as<Custom>();
  if (custom ? !custom->keeps_order : !node.as<Project>() && !node.as<Filter>()) return false;
  for (SortKey& key : keys) {
    const Lineage from = lineage_of(node, key.column);
    if (!from.input || from.step) return false;
    key.column = from.column;
  }
  return custom && !custom->sorted_by.empty() ? starts_with_keys(custom->sorted_by, keys)
                                              : comes_sorted(*node.inputs[0], std::move(keys));
}

OwnedOperator lower_custom(const Custom& custom, ProcessorFactory factory, idx_t table_index) {
  return make_uniq<LogicalCustom>(custom, std::move(factory), table_index);
}

}  // namespace scoter
