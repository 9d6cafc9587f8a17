#include <duckdb/optimizer/rule/ordered_aggregate_optimizer.hpp>

#include "base/archive.hpp"
#include "planner/lift/foreign_scans.hpp"
#include "planner/lift/lifter.hpp"
#include "planner/lift/repartition.hpp"
#include "scoter/placement.hpp"

namespace scoter {
namespace {

// Table functions whose rows depend on nothing but one input row.
constexpr std::array kLateralFunctions = std::to_array<std::string_view>(
    {"unnest", "range", "generate_series", "json_each", "json_tree"});

}  // namespace

std::string Lifter::serialize_without_children(LogicalOperator& op) {
  auto children = std::exchange(op.children, {});
  try {
    auto bytes = serialize_with_duckdb([&](auto& out) { op.Serialize(out); });
    op.children = std::move(children);
    return bytes;
  } catch (...) {
    op.children = std::move(children);
    throw;
  }
}

Plan Lifter::lift_get(duckdb::LogicalGet& get) {
  if (!get.children.empty()) {
    // WITH ORDINALITY may count through the rows of several inputs.
    const bool row_wise = !get.ordinality_idx.IsValid() &&
                          std::ranges::count(kLateralFunctions, get.function.name) > 0;
    return row_wise ? lift_row_wise(get) : head_operator(get, "it may depend on all of its input");
  }
  // A filter that workers can't compute, such as a client's function, leaves the scan.
  std::set<idx_t> unfiltered;
  Filter on_head;
  for (const auto& [column, filter] : get.table_filters.filters) {
    if (portability_.obstacle(*filter).empty()) continue;
    const auto& read = get.GetColumnIds();
    const auto tested = std::ranges::find(read, column, &duckdb::ColumnIndex::GetPrimaryIndex);
    on_head.predicates.push_back(share(filter->ToExpression(
        duckdb::BoundReferenceExpression(get.GetColumnName(*tested), get.GetColumnType(*tested),
                                         static_cast<idx_t>(tested - read.begin())))));
    unfiltered.insert(column);
  }
  const ScanVerdict& verdict = scans_.at(&get);
  auto head_reason = verdict.head_reason;
  if (head_reason.empty() && verdict.has_urls) head_reason = portability_.obstacle_for_urls();
  const bool splits = head_reason.empty() && verdict.is_worth_splitting(snapshot_) &&
                      (!verdict.is_one_piece || snapshot_.min_task_bytes == 0);
  const auto rows = static_cast<double>(get.EstimateCardinality(context_));
  auto scan = make_node(Scan{verdict.table(unfiltered), splits}, {}, rows, std::move(head_reason));
  if (auto rest = verdict.rest ? verdict.rest(unfiltered) : ScanVerdict::Rest(); rest.table) {
    std::vector parts{scan, make_node(Scan{rest.table}, {}, 1, std::move(rest.head_reason))};
    if (rest.comes_first) std::swap(parts[0], parts[1]);
    scan = make_node(Union{}, std::move(parts), rows);
  }
  if (verdict.partitions) {
    const auto read =
        get.GetColumnIds() | std::views::transform(&duckdb::ColumnIndex::GetPrimaryIndex);
    return select(scan, {read.begin(), read.end()});
  }
  if (unfiltered.empty()) return scan;
  return select(add(std::move(on_head), {scan}), kept(get.projection_ids, scan->types.size()));
}

Plan Lifter::lift_filter(duckdb::LogicalFilter& op) {
  Filter filter{positional(op.expressions, *op.children[0])};
  std::erase_if(filter.predicates, [](const Expr& own) { return only_keeps_columns(*own); });
  Plan rows = lift(*op.children[0]);
  if (!filter.predicates.empty()) rows = add(std::move(filter), {rows}, rows_of(op));
  return select(rows, kept(op.projection_map, op.children[0]->types.size()));
}

Plan Lifter::lift_row_wise(LogicalOperator& op) {
  std::string serialized;
  try {
    serialized = serialize_without_children(op);
    deserialize_with_duckdb(serialized, &context_, LogicalOperator::Deserialize);
  } catch (const std::exception&) {
    return head_operator(op, "DuckDB can't serialize it");
  }
  return make_node(RowWise{op.GetName(), std::move(serialized), op.types}, {lift(*op.children[0])});
}

Plan Lifter::lift_repartition(LogicalOperator& op) {
  if (snapshot_.worker_count == 0) return lift(*op.children[0]);
  Repartition repartition;
  if (const auto count = LogicalRepartition::from(op)->count)
    repartition.count = snapshot_.tasks_for(*count);
  Keyed input(lift(*op.children[0]));
  for (auto& key : positional(op.expressions, *op.children[0])) {
    repartition.keys.push_back(input.add(std::move(key)));
  }
  return select(add(std::move(repartition), {input.finish(*this)}),
                column_range(0, op.types.size()));
}

Plan Lifter::lift_python_map(CustomOperator& op) {
  Project input{positional(op.expressions, *op.children[0])};
  return make_node(op.custom(), {add(std::move(input), {lift(*op.children[0])})}, std::nullopt,
                   portability_.obstacle_for_python());
}

Plan Lifter::lift_aggregate(duckdb::LogicalAggregate& op) {
  Aggregate aggregate{.aggregates = positional(op.expressions, *op.children[0])};
  Keyed input(lift(*op.children[0]));
  for (auto& group : positional(op.groups, *op.children[0])) {
    aggregate.groups.push_back(input.add(std::move(group)));
  }
  const auto& sets = op.grouping_sets;
  if (sets.size() > 1 || (sets.size() == 1 && sets[0].size() != op.groups.size())) {
    for (const auto& set : sets) aggregate.sets.emplace_back(set.begin(), set.end());
  }
  for (const auto& arguments : op.grouping_functions) {
    aggregate.groupings.emplace_back(arguments.begin(), arguments.end());
  }
  for (const auto& statistics : op.group_stats) {
    aggregate.group_statistics.emplace_back(statistics ? statistics->ToUnique().release()
                                                       : nullptr);
  }
  return add(std::move(aggregate), {input.finish(*this)}, rows_of(op));
}

// Groups by the targets and takes the first value of every other column, as DuckDB does.
Plan Lifter::lift_distinct(duckdb::LogicalDistinct& op) {
  auto& child = *op.children[0];
  Aggregate aggregate;
  Keyed input(lift(child));
  for (auto& target : positional(op.distinct_targets, child)) {
    aggregate.groups.push_back(input.add(std::move(target)));
  }
  const Bindings bindings = child.GetColumnBindings();
  Columns output;
  for (size_t i = 0; i < bindings.size(); ++i) {
    const auto group = std::ranges::find(aggregate.groups, i);
    output.push_back(static_cast<size_t>(group - aggregate.groups.begin()));
    if (group != aggregate.groups.end()) continue;

    output.back() += aggregate.aggregates.size();
    auto first = bind_aggregate(context_, "first", reference(child.types, i));
    if (op.order_by) first->order_bys = op.order_by->Copy();
    bool changed = false;
    const auto by_key = duckdb::OrderedAggregateOptimizer::Apply(
        context_, *first, op.distinct_targets, nullptr, changed);
    aggregate.aggregates.push_back(positional(by_key ? *by_key : *first, bindings));
  }
  return select(add(std::move(aggregate), {input.finish(*this)}, rows_of(op)), output);
}

Plan Lifter::distinct_rows(Plan input, const Columns& columns) const {
  return add(Aggregate{.groups = columns}, {std::move(input)});
}

Plan Lifter::lift_window(LogicalOperator& op) {
  Window window;
  Keyed keyed(lift(*op.children[0]));
  for (const auto& expression : positional(op.expressions, *op.children[0])) {
    auto copy = expression->Copy();
    // Each key only once: DuckDB takes PARTITION BY a, a for PARTITION BY a, b if both are there.
    auto& keys = copy->Cast<duckdb::BoundWindowExpression>().partitions;
    std::set<size_t> columns;
    for (const auto& key : std::exchange(keys, {})) {
      const size_t column = keyed.add(share(key->Copy()));
      if (!columns.insert(column).second) continue;
      keys.push_back(make_uniq<duckdb::BoundReferenceExpression>(type_of(*key), column));
    }
    window.expressions.push_back(share(std::move(copy)));
  }
  auto input = keyed.finish(*this);
  Columns output = column_range(0, op.children[0]->types.size());
  std::ranges::copy(column_range(input->types.size(), op.expressions.size()),
                    std::back_inserter(output));
  return select(add(std::move(window), {std::move(input)}), output);
}

Plan Lifter::lift_sorted(LogicalOperator& op,
                         const duckdb::vector<duckdb::BoundOrderByNode>& orders) {
  auto& child = *op.children[0];
  const Bindings bindings = child.GetColumnBindings();
  Keyed input(lift(child));
  std::vector<SortKey> keys;
  keys.reserve(orders.size());
  for (const auto& order : orders) {
    keys.push_back(
        {input.add(positional(*order.expression, bindings)), order.type, order.null_order});
  }
  if (op.type == LogicalOperatorType::LOGICAL_TOP_N) {
    const auto& top = op.Cast<duckdb::LogicalTopN>();
    return select(add(TopN{std::move(keys), top.limit, top.offset}, {input.finish(*this)}),
                  column_range(0, bindings.size()));
  }
  auto sorted = input.finish(*this);
  if (!keys.empty()) sorted = add(Sort{std::move(keys)}, {std::move(sorted)});
  return select(sorted, kept(op.Cast<duckdb::LogicalOrder>().projection_map, bindings.size()));
}

Plan Lifter::lift_limit(duckdb::LogicalLimit& op) {
  const auto is_constant = [](const duckdb::BoundLimitNode& bound) {
    return bound.Type() == duckdb::LimitNodeType::CONSTANT_VALUE;
  };
  for (const auto* bound : {&op.limit_val, &op.offset_val}) {
    if (!is_constant(*bound) && bound->Type() != duckdb::LimitNodeType::UNSET) {
      return head_operator(op, "its row count isn't a constant");
    }
  }
  Limit limit;
  if (is_constant(op.limit_val)) limit.limit = op.limit_val.GetConstantValue();
  if (is_constant(op.offset_val)) limit.offset = op.offset_val.GetConstantValue();
  return add(limit, {lift(*op.children[0])});
}

Plan Lifter::lift_sample(duckdb::LogicalSample& op) {
  const auto& options = *op.sample_options;
  if (options.seed.IsValid()) {
    // Which rows a seed picks depends on how they arrive in vectors, so the input stays too.
    const std::string reason = "a seeded sample picks its rows in one pass";
    const Reach& own = reach(op);
    return own.outer || !own.ctes.empty() ? head_operator(op, reason) : head_subtree(op, reason);
  }
  if (options.method != duckdb::SampleMethod::RESERVOIR_SAMPLE) return lift_row_wise(op);
  if (options.is_percentage) return head_operator(op, "a reservoir's size depends on all rows");

  // The rows with the n smallest random numbers are a uniform sample, and each task can keep n.
  Keyed input(lift(*op.children[0]));
  const SortKey lot{input.add(share(bind_scalar(context_, "random")))};
  const auto rows = options.sample_size.GetValue<uint64_t>();
  return select(add(TopN{{lot}, rows}, {input.finish(*this)}), column_range(0, op.types.size()));
}

}  // namespace scoter
