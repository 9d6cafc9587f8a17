#include "execution/lower/lower.hpp"

#include <duckdb/main/settings.hpp>
#include <duckdb/optimizer/join_filter_pushdown_optimizer.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/topn_optimizer.hpp>

#include "base/archive.hpp"
#include "base/random_name.hpp"
#include "execution/lower/lower_custom.hpp"
#include "execution/lower/lower_key_filter.hpp"
#include "execution/lower/null_guards.hpp"
#include "execution/lower/window_guard.hpp"
#include "execution/mappers/mappers.hpp"
#include "execution/parts/parts.hpp"
#include "execution/python/map_processor.hpp"
#include "plan/aggregate_steps.hpp"
#include "plan/duckdb_plan.hpp"
#include "plan/python_calls.hpp"
#include "plan/window_pieces.hpp"

namespace scoter {
namespace {

// Gives its child's columns other names, and has no physical operator. DuckDB pushes no dynamic
// filter through it.
class Rename final : public duckdb::LogicalExtensionOperator {
 public:
  Rename(OwnedOperator child, Bindings names) : names_(std::move(names)) {
    children.push_back(std::move(child));
  }

  Bindings GetColumnBindings() override { return names_; }
  std::string GetName() const override { return "RENAME"; }
  bool SupportSerialization() const override { return false; }
  bool RequireOptimizer() const override { return false; }
  duckdb::PhysicalOperator& CreatePlan(ClientContext&,
                                       duckdb::PhysicalPlanGenerator& planner) override {
    return planner.CreatePlan(*children[0]);
  }

 protected:
  void ResolveTypes() override { types = children[0]->types; }

 private:
  Bindings names_;
};

// An operator, and the name of each column of the node that it was made for. The operator may
// leave out columns that the projection above it doesn't read.
struct Lowered {
  OwnedOperator op;
  Bindings names;
};

OwnedExpression named(const Expression& expression, const Bindings& names) {
  return replace_columns(expression, [&](const auto& column) -> OwnedExpression {
    return make_uniq<duckdb::BoundColumnRefExpression>(column.alias, type_of(column),
                                                       names[column.index]);
  });
}

duckdb::vector<OwnedExpression> named(const std::vector<Expr>& expressions, const Bindings& names) {
  duckdb::vector<OwnedExpression> result;
  for (const auto& expression : expressions) result.push_back(named(*expression, names));
  return result;
}

// The projection map that keeps the `used` columns among `count` from `first` on. An empty map
// would keep them all, so one always stays.
duckdb::vector<idx_t> projection_map(const std::set<size_t>& used, size_t first, size_t count) {
  duckdb::vector<idx_t> map;
  for (size_t i = 0; i < count; ++i) {
    if (used.contains(first + i)) map.push_back(i);
  }
  if (map.empty()) map.push_back(0);
  return map;
}

bool is_alike_in_all_tasks(const Node& node) {
  if (const auto* read = node.as<Read>()) return read->kind == Exchange::Kind::broadcast;
  return (node.as<Project>() || node.as<Filter>()) &&
         std::ranges::none_of(expressions_of(node.op), &Expression::IsVolatile) &&
         is_alike_in_all_tasks(*node.inputs[0]);
}

class Builder {
 public:
  explicit Builder(Lowering& lowering) : lowering_(lowering), context_(lowering.binder.context) {}

  Lowered build(const Node& node) {
    Lowered lowered;
    std::vector<Lowered> inputs;
    inputs.reserve(node.inputs.size());
    for (const auto& input : node.inputs) inputs.push_back(build(*input));
    lowered.op = std::visit([&](const auto& op) { return make(op, node, inputs); }, node.op);
    for (auto& input : inputs) {
      if (input.op) lowered.op->AddChild(std::move(input.op));
    }
    if (!node.as<Head>()) lowered.op->SetEstimatedCardinality(estimate(node));
    lowered.names = lowered.op->GetColumnBindings();
    // A join's filter below a limit would change which rows the limit keeps.
    if (node.as<Limit>() || node.as<TopN>()) {
      lowered.op = make_uniq<Rename>(std::move(lowered.op), lowered.names);
    }
    return lowered;
  }

  // Dynamic filters don't survive serialization, so DuckDB's two passes make them anew.
  OwnedOperator connect_filters(OwnedOperator root) {
    root = duckdb::TopN(context_).Optimize(std::move(root));
    duckdb::Optimizer optimizer(lowering_.binder, context_);
    duckdb::JoinFilterPushdownOptimizer(optimizer).VisitOperator(*root);
    for (auto* join : filtered_builds_) {
      if (join->filter_pushdown) join->filter_pushdown->build_side_has_filter = true;
    }
    return root;
  }

 private:
  using Inputs = std::vector<Lowered>;

  static idx_t estimate(const Node& node) {
    constexpr double kMostRows = 1e18;  // fits an idx_t
    return static_cast<idx_t>(std::min(node.rows, kMostRows));
  }

  idx_t fresh_index() { return lowering_.binder.GenerateTableIndex(); }

  static OwnedExpression key(const Node& node, const Inputs& inputs, size_t side, size_t column) {
    return make_uniq<duckdb::BoundColumnRefExpression>(node.inputs[side]->types[column],
                                                       inputs[side].names[column]);
  }

  static duckdb::vector<duckdb::BoundOrderByNode> orders(const std::vector<SortKey>& keys,
                                                         const Node& node, const Inputs& inputs) {
    duckdb::vector<duckdb::BoundOrderByNode> result;
    for (const auto& [column, direction, nulls] : keys) {
      result.emplace_back(direction, nulls, key(node, inputs, 0, column));
    }
    return result;
  }

  // Keeps a hash join or a sort from carrying columns that nothing reads.
  static void drop_unused_columns(const Project& project, const Node& input, LogicalOperator& op) {
    std::set<size_t> used;
    for (const auto& expression : project.expressions) collect_columns(*expression, used);
    if (input.as<Sort>()) {
      op.Cast<duckdb::LogicalOrder>().projection_map = projection_map(used, 0, input.types.size());
    }
    const auto* join = input.as<Join>();
    if (!join || join->form != Join::Form::comparison || join->type == JoinType::MARK) return;
    auto& lowered = op.Cast<duckdb::LogicalComparisonJoin>();
    idx_t ranges = 0;
    if (!lowered.HasEquality(ranges) || ranges >= 2) return;  // perhaps not a hash join
    const size_t left = keeps_left_columns(join->type) ? input.inputs[0]->types.size() : 0;
    if (left > 0) lowered.left_projection_map = projection_map(used, 0, left);
    if (keeps_right_columns(join->type)) {
      lowered.right_projection_map = projection_map(used, left, input.types.size() - left);
    }
  }

  OwnedOperator make(const Scan& scan, const Node&, Inputs&) {
    return scan.table->lower(context_, fresh_index(), lowering_.meter);
  }

  OwnedOperator make(const Read& read, const Node&, Inputs&) {
    return lowering_.read(read, fresh_index());
  }

  // Made anew, because a source's simpler statement needs it after DuckDB's plan is gone.
  OwnedOperator list_of(const std::vector<Value>& values, const Types& types) {
    auto rows = make_uniq<duckdb::ColumnDataCollection>(context_, types);
    DataChunk chunk;
    chunk.Initialize(context_, types);
    for (const Value& value : values) {
      chunk.SetValue(0, chunk.size(), value);
      chunk.SetCardinality(chunk.size() + 1);
      if (chunk.size() < STANDARD_VECTOR_SIZE && &value != &values.back()) continue;
      rows->Append(chunk);
      chunk.Reset();
    }
    auto op = make_uniq<duckdb::LogicalColumnDataGet>(fresh_index(), types, std::move(rows));
    op->SetEstimatedCardinality(values.size());
    return op;
  }

  OwnedOperator make(const Head& head, const Node&, Inputs& inputs) {
    if (head.listed) return list_of(*head.listed, head.types);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].names == head.input_bindings[i]) continue;
      inputs[i].op = make_uniq<Rename>(std::move(inputs[i].op), head.input_bindings[i]);
    }
    return lowering_.head.take(head.number);
  }

  OwnedOperator make(const Project& project, const Node& node, Inputs& inputs) {
    drop_unused_columns(project, *node.inputs[0], *inputs[0].op);
    return make_uniq<duckdb::LogicalProjection>(fresh_index(),
                                                named(project.expressions, inputs[0].names));
  }

  static OwnedOperator make(const Filter& filter, const Node&, Inputs& inputs) {
    auto op = make_uniq<duckdb::LogicalFilter>();
    op->expressions = named(filter.predicates, inputs[0].names);
    return op;
  }

  OwnedOperator make(const KeyFilter& filter, const Node& node, Inputs& inputs) const {
    return lower_key_filter(std::move(inputs[0].op), filter, node.types[filter.column],
                            lowering_.keys(filter));
  }

  OwnedOperator make(const Unnest& unnest, const Node&, Inputs& inputs) {
    auto op = make_uniq<duckdb::LogicalUnnest>(fresh_index());
    op->expressions = named(unnest.expressions, inputs[0].names);
    return op;
  }

  OwnedOperator make(const Window& window, const Node&, Inputs& inputs) {
    auto op = make_uniq<duckdb::LogicalWindow>(fresh_index());
    auto functions = window.expressions;
    for (const size_t own : window.states)
      functions[own] = giving_states(context_, *functions[own]);
    op->expressions = named(functions, inputs[0].names);
    return op;
  }

  OwnedOperator make(const AssignRanges& ranges, const Node& node, Inputs&) {
    std::span<const Splitter> splitters;
    if (!ranges.keys.empty()) {
      if (!lowering_.splitters || !lowering_.splitters->contains(ranges.stage))
        throw duckdb::InvalidInputException("refused a task that lacks the bounds of its ranges");
      splitters = lowering_.splitters->at(ranges.stage);
    }
    return lower_mapper(
        node, fresh_index(),
        range_assigner(ranges, node.types, splitters, lowering_.task, lowering_.position));
  }

  OwnedOperator make(const Carry& carry, const Node& node, Inputs&) {
    return lower_mapper(node, fresh_index(), carrier(carry));
  }

  OwnedOperator make(const AppendRow&, const Node& node, Inputs&) {
    return lower_mapper(node, fresh_index(), row_appender());
  }

  OwnedOperator make(const PickQuantiles& pick, const Node& node, Inputs&) {
    return lower_mapper(node, fresh_index(), quantile_picker(pick));
  }

  static OwnedOperator make(const IfLopsided&, const Node&, Inputs& inputs) {
    return std::move(inputs[0].op);
  }

  OwnedOperator make(const JoinParts& parts, const Node&, Inputs&) {
    return lower_join_parts(parts, fresh_index());
  }

  OwnedOperator deserialize(const std::string& bytes) {
    OwnedOperator op;
    deserialize_with_duckdb(bytes, &context_,
                            [&](auto& in) { op = LogicalOperator::Deserialize(in); });
    return op;
  }

  // Each attempt has a name of its own, so none can touch another's files.
  OwnedOperator make(const Write& write, const Node&, Inputs& inputs) {
    auto op = deserialize(write.serialized);
    if (write.folder.empty()) {
      op->AddChild(std::move(inputs[0].op));
      return lower_part(context_, std::move(op), lowering_.task == 0, fresh_index());
    }
    if (write.is_for_a_lake) return op;
    std::string& path = op->Cast<duckdb::LogicalCopyToFile>().file_path;
    path.insert(path.rfind('/') + 1, random_name() + "-");
    lowering_.staged.push_back(path);
    return op;
  }

  OwnedOperator make(const RowWise& row_wise, const Node&, Inputs&) {
    auto op = deserialize(row_wise.serialized);
    if (op->type == LogicalOperatorType::LOGICAL_GET) {
      op->Cast<duckdb::LogicalGet>().table_index = fresh_index();
    } else if (op->type == LogicalOperatorType::LOGICAL_PIVOT) {
      op->Cast<duckdb::LogicalPivot>().pivot_index = fresh_index();
    }
    return op;
  }

  OwnedOperator make(const Custom& custom, const Node& node, Inputs& inputs) {
    if (!custom.sorted_by.empty() && !comes_sorted(*node.inputs[0], custom.sorted_by)) {
      auto sort = make_uniq<duckdb::LogicalOrder>(orders(custom.sorted_by, node, inputs));
      sort->SetEstimatedCardinality(estimate(*node.inputs[0]));
      sort->AddChild(std::move(inputs[0].op));
      inputs[0].op = std::move(sort);
    }
    const bool is_python = custom.name.starts_with(kPythonOperator);
    return lower_custom(custom,
                        is_python ? python_processor : lowering_.registry.processor(custom.name),
                        fresh_index());
  }

  // DuckDB looks keys up in an array, but those that fill their range only if it knows beforehand.
  void tell_range_of_keys(duckdb::LogicalComparisonJoin& op, const Node& built, size_t key) const {
    constexpr double kMostRows = 1 << 20U;
    const auto from = broadcast_column(built, key);
    if (!from || !lowering_.broadcast_keys || op.join_type != JoinType::INNER ||
        built.rows > kMostRows || !built.types[key].IsIntegral())
      return;
    const KeySummary& keys = lowering_.broadcast_keys(*from->read, from->column).summary;
    if (!keys.fills_its_range()) return;
    auto range = duckdb::NumericStats::CreateUnknown(built.types[key]);
    duckdb::NumericStats::SetMin(range, Value::Numeric(built.types[key], keys.least));
    duckdb::NumericStats::SetMax(range, Value::Numeric(built.types[key], keys.most));
    op.join_stats.push_back(range.ToUnique());
    op.join_stats.push_back(range.ToUnique());
  }

  OwnedOperator make(const Join& join, const Node& node, Inputs& inputs) {
    if (join.form == Join::Form::cross) {
      return make_uniq<duckdb::LogicalCrossProduct>(std::move(inputs[0].op),
                                                    std::move(inputs[1].op));
    }
    Bindings both = inputs[0].names;
    both.insert(both.end(), inputs[1].names.begin(), inputs[1].names.end());
    auto predicate = join.predicate ? named(*join.predicate, both) : nullptr;
    if (join.form == Join::Form::any) {
      auto op = make_uniq<duckdb::LogicalAnyJoin>(join.type);
      op->mark_index = fresh_index();
      op->condition = std::move(predicate);
      return op;
    }
    auto op = make_uniq<duckdb::LogicalComparisonJoin>(
        join.type, join.form == Join::Form::as_of ? LogicalOperatorType::LOGICAL_ASOF_JOIN
                                                  : LogicalOperatorType::LOGICAL_COMPARISON_JOIN);
    op->mark_index = fresh_index();
    op->mark_types = join.correlated_types;
    op->predicate = std::move(predicate);
    for (const auto& condition : join.conditions) {
      auto& lowered = op->conditions.emplace_back();
      lowered.left = key(node, inputs, 0, condition.left);
      lowered.right = key(node, inputs, 1, condition.right);
      lowered.comparison = condition.comparison;
    }
    if (join.form == Join::Form::as_of) {
      const idx_t few = duckdb::Settings::Get<duckdb::AsofLoopJoinThresholdSetting>(context_);
      inputs[0].op->SetEstimatedCardinality(join.loops ? 0
                                                       : std::max(few, estimate(*node.inputs[0])));
    }
    // DuckDB's nested loop, which it picks for few rows, can miss matches of lists and structs.
    const auto is_nested = [](const auto& condition) {
      return type_of(*condition.left).IsNested();
    };
    if (join.form == Join::Form::comparison && std::ranges::any_of(op->conditions, is_nested)) {
      const idx_t few = duckdb::Settings::Get<duckdb::NestedLoopJoinThresholdSetting>(context_);
      for (const size_t side : {0U, 1U})
        inputs[side].op->SetEstimatedCardinality(std::max(few, estimate(*node.inputs[side])));
    }
    const bool is_alike =
        join.form == Join::Form::comparison && is_alike_in_all_tasks(*node.inputs[1]);
    lowering_.broadcast_joins.push_back(is_alike ? op.get() : nullptr);
    if (op->conditions.size() == 1)
      tell_range_of_keys(*op, *node.inputs[1], join.conditions[0].right);
    if (join.build_filtered) filtered_builds_.push_back(op.get());
    return op;
  }

  OwnedOperator make(const Aggregate& aggregate, const Node& node, Inputs& inputs) {
    auto expressions = step_expressions(context_, aggregate);
    for (auto& expression : expressions) expression = named(*expression, inputs[0].names);
    auto op =
        make_uniq<duckdb::LogicalAggregate>(fresh_index(), fresh_index(), std::move(expressions));
    op->groupings_index = fresh_index();
    for (const size_t group : aggregate.groups) op->groups.push_back(key(node, inputs, 0, group));
    for (const auto& set : aggregate.sets) op->grouping_sets.emplace_back(set.begin(), set.end());
    for (const auto& arguments : aggregate.groupings) {
      op->grouping_functions.emplace_back(arguments.begin(), arguments.end());
    }
    for (const auto& statistics : aggregate.group_statistics) {
      op->group_stats.push_back(statistics ? statistics->ToUnique() : nullptr);
    }
    op->group_stats.resize(op->groups.size());
    return op;
  }

  static OwnedOperator make(const Sort& sort, const Node& node, Inputs& inputs) {
    return make_uniq<duckdb::LogicalOrder>(orders(sort.keys, node, inputs));
  }

  static OwnedOperator make(const TopN& top, const Node& node, Inputs& inputs) {
    return make_uniq<duckdb::LogicalTopN>(orders(top.keys, node, inputs), top.limit, top.offset);
  }

  static OwnedOperator make(const Limit& limit, const Node&, Inputs&) {
    const auto bound = [](std::optional<uint64_t> rows) {
      using duckdb::BoundLimitNode;
      return rows ? BoundLimitNode::ConstantValue(static_cast<int64_t>(*rows)) : BoundLimitNode();
    };
    return make_uniq<duckdb::LogicalLimit>(bound(limit.limit), bound(limit.offset));
  }

  OwnedOperator make(const Union&, const Node& node, Inputs& inputs) {
    duckdb::vector<OwnedOperator> children;
    for (auto& input : inputs) children.push_back(std::move(input.op));
    return make_uniq<duckdb::LogicalSetOperation>(fresh_index(), node.types.size(),
                                                  std::move(children),
                                                  LogicalOperatorType::LOGICAL_UNION, true);
  }

  template <class Boundary>
    requires std::same_as<Boundary, Exchange> || std::same_as<Boundary, Shared> ||
             std::same_as<Boundary, Repartition> || std::same_as<Boundary, Recursion> ||
             std::same_as<Boundary, LastRows>
  static OwnedOperator make(const Boundary&, const Node&, Inputs&) {
    throw duckdb::InvalidInputException("a plan must be cut into stages before it is lowered");
  }

  Lowering& lowering_;
  ClientContext& context_;
  std::vector<duckdb::LogicalComparisonJoin*> filtered_builds_;
};

}  // namespace

HeadOperators::HeadOperators(OwnedOperator root, const std::vector<Plan>& fragments) {
  std::set<size_t> whole;
  for (const auto& fragment : fragments) {
    for_each_node(fragment, [&](const Plan& node) {
      const auto* head = node->as<Head>();
      if (head && node->inputs.empty()) whole.insert(head->number);
    });
  }
  std::map<const LogicalOperator*, size_t> numbers;
  for (const auto* op : operators_of(*root)) numbers.emplace(op, numbers.size());
  std::vector<OwnedOperator> left;
  left.push_back(std::move(root));
  while (!left.empty()) {
    OwnedOperator op = std::move(left.back());
    left.pop_back();
    const size_t number = numbers.at(op.get());
    if (!whole.contains(number))
      std::ranges::move(std::exchange(op->children, {}), std::back_inserter(left));
    operators_[number] = std::move(op);
  }
}

OwnedOperator HeadOperators::take(size_t number) {
  auto entry = operators_.extract(number);
  if (!entry) throw duckdb::InvalidInputException("a plan uses an operator of the head twice");
  return std::move(entry.mapped());
}

OwnedOperator as_optimized(OwnedOperator plan) {
  const Bindings names = plan->GetColumnBindings();
  plan = make_uniq<Rename>(std::move(plan), names);
  plan->ResolveOperatorTypes();
  return plan;
}

OwnedOperator lower(const Plan& fragment, Lowering& lowering) {
  Builder builder(lowering);
  OwnedOperator lowered = builder.connect_filters(builder.build(*fragment).op);
  guard_nulls(lowering.binder.context, lowered);
  guard_windows(lowered);
  return lowered;
}

}  // namespace scoter
