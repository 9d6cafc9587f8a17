#include "sources/lakes/write/steps.hpp"

#include <duckdb/execution/operator/projection/physical_projection.hpp>
#include <duckdb/parallel/meta_pipeline.hpp>

#include "plan/duckdb_plan.hpp"
#include "sources/files/read/split.hpp"
#include "sources/lakes/write/planned_change.hpp"

namespace scoter {
namespace {

using duckdb::OperatorResultType;
using duckdb::PhysicalPlanGenerator;
using Held = std::vector<std::shared_ptr<void>>;

// Passes on its input, once an earlier step has ended.
class After : public PhysicalOperator {
 public:
  After(duckdb::PhysicalPlan& plan, PhysicalOperator& input, PhysicalOperator* earlier = nullptr,
        Held held = {})
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, input.types,
                         input.estimated_cardinality),
        earlier_(earlier),
        held_(std::move(held)) {
    children.push_back(input);
  }

  std::string GetName() const override { return kLakeStepName; }
  bool ParallelOperator() const override { return true; }
  OperatorResultType Execute(duckdb::ExecutionContext&, DataChunk& input, DataChunk& output,
                             duckdb::GlobalOperatorState&, duckdb::OperatorState&) const override {
    output.Reference(input);
    return OperatorResultType::NEED_MORE_INPUT;
  }

  duckdb::vector<duckdb::const_reference<PhysicalOperator>> GetChildren() const override {
    auto all = PhysicalOperator::GetChildren();
    if (earlier_) all.emplace_back(*earlier_);
    return all;
  }

  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta) override {
    if (earlier_) meta.CreateChildMetaPipeline(current, *earlier_).Build(earlier_->children[0]);
    PhysicalOperator::BuildPipelines(current, meta);
  }

 private:
  PhysicalOperator* earlier_;
  Held held_;
};

// Gives each written file under the name that the lake would have given it, and in a chunk of its
// own, as Delta wants it.
class EachFile final : public After {
 public:
  EachFile(duckdb::PhysicalPlan& plan, PhysicalOperator& input, std::string written,
           std::string named)
      : After(plan, input), written_(std::move(written)), named_(std::move(named)) {}

  bool ParallelOperator() const override { return false; }
  duckdb::unique_ptr<duckdb::OperatorState> GetOperatorState(
      duckdb::ExecutionContext&) const override {
    return make_uniq<Next>();
  }

  OperatorResultType Execute(duckdb::ExecutionContext& context, DataChunk& input, DataChunk& output,
                             duckdb::GlobalOperatorState&,
                             duckdb::OperatorState& state) const override {
    idx_t& row = state.Cast<Next>().row;
    const auto path = input.GetValue(0, row).GetValue<std::string>();
    require_in_view(context.client, path, input.GetValue(2, row).GetValue<uint64_t>());
    output.SetValue(0, 0, named_ + path.substr(written_.size()));
    for (idx_t column = 1; column < input.ColumnCount(); ++column)
      output.SetValue(column, 0, input.GetValue(column, row));
    output.SetCardinality(1);
    row = (row + 1) % input.size();
    return row == 0 ? OperatorResultType::NEED_MORE_INPUT : OperatorResultType::HAVE_MORE_OUTPUT;
  }

 private:
  struct Next final : duckdb::OperatorState {
    idx_t row = 0;
  };

  // A worker may have a disk of its own under the same path.
  static void require_in_view(ClientContext& context, const std::string& path, uint64_t bytes) {
    if (is_url(path) || version_of(context, path).value_or(FileVersion{}).bytes == bytes) return;
    throw duckdb::IOException(
        "The head can't see \"%s\", which a worker wrote. Every worker needs the table's folder "
        "under the same path",
        path);
  }

  std::string written_;
  std::string named_;
};

class Discard final : public PhysicalOperator {
 public:
  Discard(duckdb::PhysicalPlan& plan, PhysicalOperator& input)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, {LogicalTypeId::BIGINT},
                         0) {
    children.push_back(input);
  }

  std::string GetName() const override { return kLakeStepName; }
  bool IsSink() const override { return true; }
  bool ParallelSink() const override { return true; }
  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk&,
                              duckdb::OperatorSinkInput&) const override {
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }
};

// Its second input is the step before.
class Step final : public duckdb::LogicalExtensionOperator {
 public:
  using Attach = std::function<PhysicalOperator&(PhysicalPlanGenerator&, PhysicalOperator&)>;

  Step(idx_t table_index, Held held, Attach attach)
      : table_index_(table_index), held_(std::move(held)), attach_(std::move(attach)) {}

  std::string GetName() const override { return kLakeStepName; }
  bool SupportSerialization() const override { return false; }
  Bindings GetColumnBindings() override { return {{table_index_, 0}}; }
  idx_t EstimateCardinality(ClientContext&) override { return 1; }

  PhysicalOperator& CreatePlan(ClientContext&, PhysicalPlanGenerator& planner) override {
    auto* earlier = children.size() > 1 ? &planner.CreatePlan(*children[1]) : nullptr;
    return attach_(planner, planner.Make<After>(planner.CreatePlan(*children[0]), earlier, held_));
  }

 protected:
  void ResolveTypes() override { types = {LogicalTypeId::BIGINT}; }

 private:
  idx_t table_index_;
  Held held_;
  Attach attach_;
};

PhysicalOperator& after_nulls(PhysicalPlanGenerator& planner, PhysicalOperator& input,
                              const Types& types) {
  duckdb::vector<OwnedExpression> columns;
  for (size_t i = 0; i < types.size() - input.types.size(); ++i)
    columns.push_back(make_uniq<duckdb::BoundConstantExpression>(Value(types[i])));
  for (size_t i = 0; i < input.types.size(); ++i) columns.push_back(reference(input.types, i));
  auto& padded = planner.Make<duckdb::PhysicalProjection>(types, std::move(columns),
                                                          input.estimated_cardinality);
  padded.children.push_back(input);
  return padded;
}

}  // namespace

PhysicalOperator& passing_on(PhysicalPlanGenerator& planner, PhysicalOperator& input) {
  return planner.Make<After>(input);
}

OwnedOperator projected(duckdb::Binder& binder, OwnedOperator rows,
                        duckdb::vector<OwnedExpression> columns) {
  auto projection =
      make_uniq<duckdb::LogicalProjection>(binder.GenerateTableIndex(), std::move(columns));
  projection->AddChild(std::move(rows));
  projection->ResolveOperatorTypes();
  return projection;
}

void Steps::add(OwnedOperator input, Held held, Attach attach) {
  auto step = make_uniq<Step>(binder_.GenerateTableIndex(), std::move(held), std::move(attach));
  step->AddChild(std::move(input));
  if (last_) step->AddChild(std::move(last_));
  last_ = std::move(step);
}

void Steps::take_rows(const PlannedChange& change, OwnedOperator rows) {
  add(std::move(rows), change.held,
      [top = change.top, bottom = change.bottom](auto&, auto& input) -> PhysicalOperator& {
        bottom->children[0] = input;
        return *top;
      });
}

void Steps::take_row_ids(const PlannedChange& change, const NewFiles& files, OwnedOperator ids) {
  add(std::move(ids), change.held,
      [update = files.update, bottom = change.bottom](PhysicalPlanGenerator& planner,
                                                      auto& input) -> PhysicalOperator& {
        bottom->children[0] = after_nulls(planner, input, bottom->types);
        return planner.Make<Discard>(*update);
      });
}

void Steps::take_files(const PlannedChange& change, const NewFiles& files, OwnedOperator copy) {
  const std::string written = copy->Cast<duckdb::LogicalCopyToFile>().file_path;
  add(std::move(copy), change.held,
      [top = change.top, written, named = files.copy->file_path](PhysicalPlanGenerator& planner,
                                                                 auto& input) -> PhysicalOperator& {
        top->children[0] = planner.Make<EachFile>(input, written, named);
        return *top;
      });
}

void Steps::give(OwnedOperator count) {
  add(std::move(count), {}, [](auto&, auto& input) -> PhysicalOperator& { return input; });
}

}  // namespace scoter
