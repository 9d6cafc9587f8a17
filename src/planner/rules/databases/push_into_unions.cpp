// Lets each source of a union aggregate its own rows, or keep only the top ones.
//
//   Aggregate count(*)          Aggregate sum(n)
//     Union (A.x, B.y)    =>      Union
//                                   Aggregate count(*) AS n of A.x
//                                   Aggregate count(*) AS n of B.y
#include "planner/rules/built_in.hpp"
#include "planner/rules/databases/union_branches.hpp"

namespace scoter {
namespace {

using duckdb::BoundCastExpression;

// An aggregate in two steps that are both plain SQL, since a source can't send DuckDB's states.
class TwoSteps {
 public:
  TwoSteps(ClientContext& context, const Aggregate& whole, const Types& input)
      : context_(context), whole_(whole) {
    first_.groups = whole.groups;
    // An aggregate of distinct values gets them as groups.
    for (const Expr& call : whole.aggregates) {
      const auto column = distinct_column(call->Cast<BoundAggregateExpression>());
      if (column && !contains(first_.groups, *column)) first_.groups.push_back(*column);
    }
    for (const size_t group : first_.groups) between_.push_back(input[group]);
    second_.groups = column_range(0, whole.groups.size());
    second_.group_statistics = whole.group_statistics;
    for (const size_t group : whole.groups) merged_.push_back(input[group]);
    for (const size_t group : second_.groups)
      results_.expressions.push_back(column(merged_, group));
  }

  /// Gives false if an aggregate has no such steps.
  bool divide() {
    return std::ranges::all_of(whole_.aggregates, [&](const Expr& call) {
      auto result = result_of(call->Cast<BoundAggregateExpression>());
      if (!result) return false;
      results_.expressions.push_back(share(cast(std::move(result), type_of(*call))));
      return true;
    });
  }

  const Aggregate& first() const { return first_; }
  Plan finish(Plan input, const Node& whole) const {
    return make_node(results_, {make_node(second_, {std::move(input)}, whole.rows)}, whole.rows);
  }

 private:
  static std::optional<size_t> distinct_column(const BoundAggregateExpression& call) {
    if (!call.IsDistinct() || call.filter || call.children.size() != 1) return std::nullopt;
    return as_column(*call.children[0]);
  }

  OwnedExpression cast(OwnedExpression value, const LogicalType& type) const {
    return BoundCastExpression::AddCastToType(context_, std::move(value), type);
  }

  OwnedExpression in_second_step(OwnedExpression call) {
    merged_.push_back(type_of(*call));
    second_.aggregates.push_back(share(std::move(call)));
    return reference(merged_, merged_.size() - 1);
  }

  OwnedExpression merged(OwnedExpression call, const std::string& merger) {
    between_.push_back(type_of(*call));
    first_.aggregates.push_back(share(std::move(call)));
    return in_second_step(
        bind_aggregate(context_, merger, reference(between_, between_.size() - 1)));
  }

  OwnedExpression summed(const BoundAggregateExpression& call, const std::string& name) {
    auto part = bind_aggregate(context_, name, call.children[0]->Copy());
    if (call.filter) part->filter = call.filter->Copy();
    return merged(std::move(part), "sum");
  }

  OwnedExpression result_of(const BoundAggregateExpression& call) {
    const std::string& name = call.function.name;
    if (call.order_bys || call.children.size() > 1) return nullptr;
    if (name == "min" || name == "max" || name == "bool_and" || name == "bool_or")
      return merged(call.Copy(), name);
    if (name != "count" && name != "count_star" && name != "sum" && name != "avg") return nullptr;
    if (const auto column = distinct_column(call)) {
      auto same = copy_aggregate(call);
      const auto place = std::ranges::find(first_.groups, *column) - first_.groups.begin();
      same->children[0] = reference(between_, static_cast<size_t>(place));
      return in_second_step(std::move(same));
    }
    if (call.IsDistinct()) return nullptr;
    if (name == "sum") return type_of(call).IsNumeric() ? merged(call.Copy(), name) : nullptr;
    if (name == "avg") {
      if (!type_of(*call.children[0]).IsNumeric()) return nullptr;
      duckdb::vector<OwnedExpression> both;
      for (const char* part : {"sum", "count"})
        both.push_back(cast(summed(call, part), LogicalTypeId::DOUBLE));
      return bind_scalar(context_, "/", std::move(both));
    }
    // There is no row to add up if the first step has groups and no input.
    auto count = make_uniq<duckdb::BoundOperatorExpression>(ExpressionType::OPERATOR_COALESCE,
                                                            LogicalTypeId::HUGEINT);
    count->children.push_back(merged(call.Copy(), "sum"));
    count->children.push_back(constant(Value::HUGEINT(0))->Copy());
    return count;
  }

  ClientContext& context_;
  const Aggregate& whole_;
  Aggregate first_;
  Types between_;
  Aggregate second_;
  Types merged_;
  Project results_;
};

// The union below `node`, with `first` over each input. Null unless a source computes one of those.
Plan with_first_step(const Plan& node, const Operator& first, Pushing& pushing) {
  auto inputs = group_by_source(branches_of(node->inputs[0], false), pushing);
  if (inputs.size() < 2) return nullptr;
  bool is_pushed = false;
  for (Plan& input : inputs) {
    input = make_node(first, {input}, node->rows);
    is_pushed = is_pushed || pushing.of(input).scan;
  }
  return is_pushed ? unite(std::move(inputs)) : nullptr;
}

// A limit that is too large to add to saves nothing.
std::optional<Operator> top_rows(const Node& node) {
  constexpr uint64_t kMostRows = uint64_t{1} << 60U;
  if (const auto* top = node.as<TopN>(); top && std::max(top->limit, top->offset) < kMostRows)
    return TopN{top->keys, top->limit + top->offset};
  const auto* limit = node.as<Limit>();
  if (!limit || !limit->limit || std::max(*limit->limit, limit->offset) >= kMostRows)
    return std::nullopt;
  return Limit{*limit->limit + limit->offset};
}

}  // namespace

Plan push_into_unions(const Plan& plan, const Snapshot& snapshot) {
  if (!reads_a_source(plan)) return plan;
  Pushing pushing;
  return transform_up(plan, [&](const Plan& node) {
    if (node->on_head() || node->inputs.size() != 1) return node;
    if (const auto first = top_rows(*node)) {
      const Plan input = with_first_step(node, *first, pushing);
      return input ? with_inputs(node, {input}) : node;
    }
    const auto* whole = node->as<Aggregate>();
    if (!whole || whole->step != Aggregate::Step::whole || !whole->sets.empty() ||
        !whole->groupings.empty() || branches_of(node->inputs[0], false).size() < 2)
      return node;
    TwoSteps steps(*snapshot.context, *whole, node->inputs[0]->types);
    const Plan input = steps.divide() ? with_first_step(node, steps.first(), pushing) : nullptr;
    return input ? steps.finish(input, *node) : node;
  });
}

}  // namespace scoter
