#include "execution/exchange/bypass.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include "plan/flat_states.hpp"

namespace scoter {
namespace {

// Enough to see a repeat among a billion groups, and few enough to count in a millisecond.
constexpr size_t kSampleRows = 65'536;
constexpr size_t kFirstLookRows = 4096;
// A table pays if it leaves at most about half of the rows.
constexpr double kRowsPerGroup = 2;
// With so many repeats in the sample itself, its rows are clustered or skewed.
constexpr double kManyRepeats = 0.25;

struct Shape {
  size_t groups = 0;
  std::vector<Expr> aggregates;
  Types output;
  double expected_rows = 0;  // in this task
  std::shared_ptr<Bypassed> bypassed;
};

// Among n rows from g groups, about n² / 2g repeat one before them.
double estimate_groups(std::span<const duckdb::hash_t> sample) {
  const boost::unordered_flat_set<duckdb::hash_t> distinct(sample.begin(), sample.end(),
                                                           sample.size());
  const auto rows = static_cast<double>(sample.size());
  const auto repeats = static_cast<double>(sample.size() - distinct.size());
  return repeats > kManyRepeats * rows ? 0 : rows * rows / (2 * std::max(repeats, 0.5));
}

void states_of(const BoundAggregateExpression& aggregate, Vector* arguments, idx_t count,
               Vector& result) {
  if (write_rows_as_states(aggregate, arguments, count, result)) return;
  const auto& function = aggregate.function;
  const idx_t stride = duckdb::AlignValue(function.state_size(function));
  duckdb::ArenaAllocator arena(duckdb::Allocator::DefaultAllocator());
  auto* memory = arena.AllocateAligned(stride * count);
  Vector states(LogicalTypeId::POINTER, count);
  for (idx_t row = 0; row < count; ++row) {
    duckdb::FlatVector::GetData<duckdb::data_ptr_t>(states)[row] = memory + (row * stride);
    function.initialize(function, memory + (row * stride));
  }
  duckdb::AggregateInputData input(aggregate.bind_info.get(), arena);
  function.update(arguments, input, aggregate.children.size(), states, count);
  function.finalize(states, input, result, count, 0);
  if (function.destructor) function.destructor(states, input, count);
}

class Route final : public duckdb::OperatorState {
 public:
  Route(ClientContext& context, const Shape& shape, const duckdb::vector<OwnedExpression>& values)
      : context_(context), shape_(shape), executor_(context, values) {
    Types types;
    for (const auto& value : values) types.push_back(type_of(*value));
    values_.Initialize(context, types);
    states_.Initialize(context, shape.output);
  }

  // Gives whether it took the rows.
  bool take(DataChunk& rows) {
    seen_ += static_cast<double>(rows.size());
    const bool samples = !groups_;
    if (groups_ && *groups_ * kRowsPerGroup < std::max(seen_, shape_.expected_rows)) return false;
    values_.Reset();
    executor_.Execute(rows, values_);
    if (samples) {
      sample();
    } else {
      write();
    }
    return !samples;
  }

 private:
  void sample() {
    auto groups = column_range(0, shape_.groups);
    duckdb::vector<idx_t> columns(groups.begin(), groups.end());
    Vector hashes(LogicalTypeId::UBIGINT);
    values_.Hash(columns, hashes);
    hashes.Flatten(values_.size());
    std::copy_n(duckdb::FlatVector::GetData<duckdb::hash_t>(hashes), values_.size(),
                std::back_inserter(sample_));
    if (sample_.size() >= kSampleRows) groups_ = estimate_groups(sample_);
    // Few groups show at once.
    if (sample_.size() <= kFirstLookRows && sample_.size() >= kFirstLookRows / 2 &&
        estimate_groups(sample_) == 0)
      groups_ = 0;
  }

  void write() {
    states_.Reset();
    size_t column = 0;
    for (; column < shape_.groups; ++column) states_.data[column].Reference(values_.data[column]);
    Vector* arguments = values_.data.data() + column;
    for (const Expr& expression : shape_.aggregates) {
      const auto& aggregate = expression->Cast<BoundAggregateExpression>();
      states_of(aggregate, arguments, values_.size(), states_.data[column++]);
      arguments += aggregate.children.size();
    }
    states_.SetCardinality(values_);
    if (!partitioner_) {
      auto& [output, packing, mutex, of_threads] = *shape_.bypassed;
      const std::scoped_lock lock(mutex);
      partitioner_ = &of_threads.emplace_back(context_, shape_.output, output, packing);
    }
    partitioner_->add(states_);
  }

  ClientContext& context_;
  const Shape& shape_;
  duckdb::ExpressionExecutor executor_;
  Partitioner* partitioner_ = nullptr;
  DataChunk values_;  // the groups, and then the arguments of each aggregate
  DataChunk states_;
  std::vector<duckdb::hash_t> sample_;
  std::optional<double> groups_;
  double seen_ = 0;
};

class PhysicalBypass final : public duckdb::PhysicalOperator {
 public:
  PhysicalBypass(duckdb::PhysicalPlan& plan, PhysicalOperator& input, Shape shape,
                 duckdb::vector<OwnedExpression> values)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, input.types,
                         input.estimated_cardinality),
        shape_(std::move(shape)),
        values_(std::move(values)) {
    children.push_back(input);
  }

  std::string GetName() const override { return "SCOTER_BYPASS"; }
  bool ParallelOperator() const override { return true; }

  duckdb::unique_ptr<duckdb::OperatorState> GetOperatorState(
      duckdb::ExecutionContext& context) const override {
    return make_uniq<Route>(context.client, shape_, values_);
  }

  duckdb::OperatorResultType Execute(duckdb::ExecutionContext&, DataChunk& input, DataChunk& output,
                                     duckdb::GlobalOperatorState&,
                                     duckdb::OperatorState& state) const override {
    if (!state.Cast<Route>().take(input)) output.Reference(input);
    return duckdb::OperatorResultType::NEED_MORE_INPUT;
  }

 private:
  Shape shape_;
  duckdb::vector<OwnedExpression> values_;
};

class LogicalBypass final : public duckdb::LogicalExtensionOperator {
 public:
  explicit LogicalBypass(Shape shape) : shape_(std::move(shape)) {}

  std::string GetName() const override { return "SCOTER_BYPASS"; }
  bool SupportSerialization() const override { return false; }
  Bindings GetColumnBindings() override { return children[0]->GetColumnBindings(); }

  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    return planner.Make<PhysicalBypass>(planner.CreatePlan(*children[0]), shape_,
                                        std::move(expressions));
  }

 protected:
  void ResolveTypes() override { types = children[0]->types; }

 private:
  Shape shape_;
};

}  // namespace

void Bypassed::add_to(TaskOutput& aggregated) {
  for (Partitioner& partitioner : of_threads) aggregated.append(partitioner.take());
  aggregated.seal();
}

void add_bypass(LogicalOperator& top, const Node& fragment, size_t tasks,
                std::shared_ptr<Bypassed> bypassed) {
  const auto* step = fragment.as<Aggregate>();
  if (!step || step->step != Aggregate::Step::partial || step->groups.empty() ||
      !step->sets.empty() || !step->groupings.empty() || bypassed->output.hash_keys.empty())
    return;
  auto& aggregate = top.Cast<duckdb::LogicalAggregate>();
  Shape shape{step->groups.size(),
              {},
              fragment.types,
              fragment.inputs[0]->rows / static_cast<double>(tasks),
              std::move(bypassed)};
  duckdb::vector<OwnedExpression> values;
  for (const auto& group : aggregate.groups) values.push_back(group->Copy());
  for (const auto& expression : aggregate.expressions) {
    const auto& call = expression->Cast<BoundAggregateExpression>();
    if (call.filter || call.IsVolatile()) return;
    for (const auto& argument : call.children) values.push_back(argument->Copy());
    shape.aggregates.push_back(share(call.Copy()));
  }
  auto bypass = make_uniq<LogicalBypass>(std::move(shape));
  bypass->expressions = std::move(values);
  bypass->SetEstimatedCardinality(aggregate.children[0]->estimated_cardinality);
  bypass->AddChild(std::move(aggregate.children[0]));
  aggregate.children[0] = std::move(bypass);
}

}  // namespace scoter
