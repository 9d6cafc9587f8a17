#include "extension/head_plan.hpp"

#include <duckdb/parallel/meta_pipeline.hpp>
#include <duckdb/parallel/pipeline.hpp>

#include "cluster/head/head_input.hpp"
#include "execution/exchange/sink.hpp"
#include "execution/lower/lower.hpp"
#include "extension/progress_source.hpp"
#include "plan/print.hpp"

namespace scoter {
namespace {

using duckdb::PhysicalOperator;
using Held = std::vector<std::shared_ptr<void>>;

// Passes on the rows of stage 0, and runs the head's other stages before it.
class PhysicalHead final : public PhysicalOperator {
 public:
  PhysicalHead(duckdb::PhysicalPlan& plan, PhysicalOperator& top,
               std::vector<PhysicalOperator*> sinks, std::shared_ptr<HeadQuery> query, Held held)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, top.types,
                         top.estimated_cardinality),
        sinks_(std::move(sinks)),
        query_(std::move(query)),
        held_(std::move(held)) {
    // Not the sinks: DuckDB would take them into account for the order of the result.
    children.push_back(top);
  }

  std::string GetName() const override { return "SCOTER"; }
  duckdb::InsertionOrderPreservingMap<std::string> ParamsToString() const override {
    duckdb::InsertionOrderPreservingMap<std::string> parameters;
    parameters["Stages"] = summarize(query_->coordinator->stages());
    return parameters;
  }

  duckdb::vector<duckdb::const_reference<PhysicalOperator>> GetChildren() const override {
    auto all = PhysicalOperator::GetChildren();
    for (const auto* sink : sinks_) all.emplace_back(*sink);
    return all;
  }

  bool ParallelOperator() const override { return true; }
  duckdb::OperatorResultType Execute(duckdb::ExecutionContext&, DataChunk& input, DataChunk& output,
                                     duckdb::GlobalOperatorState&,
                                     duckdb::OperatorState&) const override {
    query_->rows_out += input.size();
    if (query_->gives_a_count && input.size() > 0)
      query_->changed_rows = input.GetValue(0, 0).GetValue<uint64_t>();
    output.Reference(input);
    return duckdb::OperatorResultType::NEED_MORE_INPUT;
  }

  // All of stage 0 waits for the sinks, so that `INSERT INTO t … FROM t` can't see its own rows.
  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta) override {
    PhysicalOperator::BuildPipelines(current, meta);
    duckdb::vector<duckdb::shared_ptr<duckdb::Pipeline>> waiting;
    meta.GetPipelines(waiting, true);
    for (auto* sink : sinks_) {
      auto& own = meta.CreateChildMetaPipeline(current, *sink);
      own.Build(sink->children[0]);
      for (const auto& pipeline : waiting) {
        if (pipeline.get() != &current) pipeline->AddDependency(own.GetBasePipeline());
      }
    }
  }

 private:
  std::vector<PhysicalOperator*> sinks_;
  std::shared_ptr<HeadQuery> query_;
  Held held_;
};

class LogicalHead final : public duckdb::LogicalExtensionOperator {
 public:
  LogicalHead(std::shared_ptr<HeadQuery> query, Held held)
      : query_(std::move(query)), held_(std::move(held)) {}

  std::string GetName() const override { return "SCOTER"; }
  bool SupportSerialization() const override { return false; }
  Bindings GetColumnBindings() override { return children[0]->GetColumnBindings(); }

  PhysicalOperator& CreatePlan(ClientContext& context,
                               duckdb::PhysicalPlanGenerator& planner) override {
    std::vector<PhysicalOperator*> sinks;
    if (context.config.enable_progress_bar && query_->coordinator->has_workers())
      sinks.push_back(
          &plan_progress(planner, [own = query_->coordinator] { return own->progress(); }));
    for (const auto& sink : children | std::views::drop(1))
      sinks.push_back(&planner.CreatePlan(*sink));
    return planner.Make<PhysicalHead>(planner.CreatePlan(*children[0]), std::move(sinks), query_,
                                      std::move(held_));
  }

 protected:
  void ResolveTypes() override { types = children[0]->types; }

 private:
  std::shared_ptr<HeadQuery> query_;
  Held held_;
};

}  // namespace

OwnedOperator lower_head_stages(OwnedOperator original, duckdb::Binder& binder,
                                const Registry& registry, const std::shared_ptr<HeadQuery>& query,
                                Held held) {
  const auto& coordinator = query->coordinator;
  const Stages stages = coordinator->stages();
  std::vector<Plan> fragments;
  for (const Stage& stage : stages) {
    if (stage.on_head) fragments.push_back(stage.fragment);
  }
  Lowering lowering{.binder = binder,
                    .registry = registry,
                    .head = HeadOperators(std::move(original), fragments)};
  HeadInputs inputs(coordinator, *binder.context.db);
  lowering.read = [&](const Read& read, idx_t table_index) {
    return make_source(read, table_index,
                       inputs.add(read, stages[read.stage], lowering.meter == query->meter),
                       lowering.meter);
  };

  auto head = make_uniq<LogicalHead>(query, std::move(held));
  lowering.meter = query->meter;
  head->AddChild(lower(stages[0].fragment, lowering));
  for (size_t stage = 1; stage < stages.size(); ++stage) {
    if (!stages[stage].on_head) continue;
    lowering.meter = std::make_shared<Meter>();
    head->AddChild(make_sink(lower(stages[stage].fragment, lowering), stages[stage].output, {},
                             [coordinator, stage, meter = lowering.meter](TaskOutput output) {
                               coordinator->finish_on_head(stage, std::move(output), *meter);
                             }));
  }
  return head;
}

}  // namespace scoter
