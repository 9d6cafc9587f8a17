// DuckDB puts each row into a table for each grouping set. Here only the finest groups see the
// rows, and coarser sets add up those: sums and counts by a sum, the least and the greatest by
// themselves.
//
//   Aggregate ROLLUP(a, b, c)        Union
//     input                    =>      Shared (Aggregate by a, b, c (input))
//                                      Aggregate ROLLUP(a, b) (the same Shared)
#include "planner/rules/built_in.hpp"
#include "planner/rules/early/groups.hpp"

namespace scoter {
namespace {

// Each takes two stages, and leaves less to save.
constexpr size_t kMostLevels = 3;
constexpr size_t kLeastRolledTasks = 16;

bool is_count(const BoundAggregateExpression& call) {
  return call.function.name == "count" || call.function.name == "count_star";
}

// What gives the call's value from its values in finer groups, or null.
Expr adding_up(const Expr& expression, OwnedExpression finer, const Snapshot& snapshot) {
  const auto& call = expression->Cast<BoundAggregateExpression>();
  const std::string& name = call.function.name;
  if (call.IsDistinct() || call.order_bys) return nullptr;
  if (is_count(call) || name == "sum" || name == "sum_no_overflow") {
    auto sum = bind_aggregate(*snapshot.context, "sum", std::move(finer));
    return is_count(call) || type_of(*sum) == type_of(call) ? share(std::move(sum)) : nullptr;
  }
  if ((name != "min" && name != "max") || call.children.size() != 1 ||
      type_of(*call.children[0]) != type_of(call))
    return nullptr;
  auto again = copy_aggregate(call);
  again->children[0] = std::move(finer);
  again->filter = nullptr;
  return share(std::move(again));
}

// Every level has the columns of the whole aggregate: NULL for the groups that it leaves out.
class Levels {
 public:
  Levels(const Plan& node, const Snapshot& snapshot)
      : node_(node), whole_(*node->as<Aggregate>()), snapshot_(snapshot) {
    for (const Expr& call : whole_.aggregates) {
      const size_t own = whole_.groups.size() + again_.size();
      again_.push_back(adding_up(call, reference(node->types, own), snapshot));
    }
  }

  bool is_possible() const { return std::ranges::count(again_, nullptr) == 0; }

  Plan plan() const {
    Aggregate rest = whole_;
    Plan rows = node_->inputs[0];
    std::vector<Plan> parts;
    std::optional<Columns> last;
    for (size_t level = 0; level < kMostLevels && pays(rest, *rows); ++level) {
      const Columns finest = groups_in_any_set(rest);
      const auto is_finest = [&](const Columns& set) { return set.size() == finest.size(); };
      if (finest == last) break;
      last = finest;
      const bool is_wanted = std::erase_if(rest.sets, is_finest) > 0;
      rows = grouped_by(rest, finest, rows);
      if (is_wanted) parts.push_back(with_groupings(rows = shared(rows), finest));
      rest.groups = column_range(0, rest.groups.size());
      rest.aggregates = again_;
      rest.group_statistics.clear();
    }
    if (rows == node_->inputs[0]) return node_;
    const Plan coarse = make_node(rest, {rows});
    parts.push_back(in_shape(coarse, column_range(0, rest.groups.size())));
    return parts.size() == 1 ? parts[0]
                             : make_node(Union{.ordered = false}, std::move(parts), node_->rows);
  }

 private:
  static Columns groups_in_any_set(const Aggregate& aggregate) {
    std::set<size_t> all;
    for (const Columns& set : aggregate.sets) all.insert(set.begin(), set.end());
    return {all.begin(), all.end()};
  }

  bool pays(const Aggregate& rest, const Node& rows) const {
    const auto sets = static_cast<double>(rest.sets.size());
    return rest.sets.size() > 2 && is_large(sets * rows.bytes(), kLeastRolledTasks, snapshot_);
  }

  Plan grouped_by(const Aggregate& rest, const Columns& set, const Plan& rows) const {
    Aggregate own{.aggregates = rest.aggregates};
    for (const size_t group : set) {
      own.groups.push_back(rest.groups[group]);
      if (group < rest.group_statistics.size())
        own.group_statistics.push_back(rest.group_statistics[group]);
    }
    const double groups = likely_groups(*rows, own.groups);
    return in_shape(make_node(std::move(own), {rows}, groups), set);
  }

  Plan in_shape(const Plan& grouped, const Columns& set) const {
    Project project;
    size_t next = 0;
    for (size_t group = 0; group < whole_.groups.size(); ++group) {
      project.expressions.push_back(contains(set, group) ? column(grouped->types, next++)
                                                         : constant(Value(node_->types[group])));
    }
    for (; next < grouped->types.size(); ++next) {
      const bool is_as_wanted = grouped->types[next] == node_->types[project.expressions.size()];
      project.expressions.push_back(is_as_wanted ? column(grouped->types, next)
                                                 : as_count(reference(grouped->types, next)));
    }
    return make_node(std::move(project), {grouped});
  }

  // The sum of no counts is NULL.
  Expr as_count(OwnedExpression sum) const {
    auto count = make_uniq<duckdb::BoundOperatorExpression>(ExpressionType::OPERATOR_COALESCE,
                                                            LogicalTypeId::BIGINT);
    count->children.push_back(duckdb::BoundCastExpression::AddCastToType(
        *snapshot_.context, std::move(sum), LogicalTypeId::BIGINT));
    count->children.push_back(constant(Value::BIGINT(0))->Copy());
    return share(std::move(count));
  }

  Plan with_groupings(const Plan& level, const Columns& set) const {
    Project project;
    for (size_t own = 0; own < level->types.size(); ++own)
      project.expressions.push_back(column(level->types, own));
    std::ranges::copy(groupings_in(whole_, set), std::back_inserter(project.expressions));
    return make_node(std::move(project), {level});
  }

  const Plan& node_;
  const Aggregate& whole_;
  const Snapshot& snapshot_;
  std::vector<Expr> again_;
};

}  // namespace

Plan roll_up_from_finest(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* whole = node->on_head() ? nullptr : node->as<Aggregate>();
    if (!whole || whole->step != Aggregate::Step::whole || whole->sets.size() <= 2 ||
        node->inputs[0]->distribution.is_single() || !can_run_in_steps(*whole))
      return node;
    const Levels levels(node, snapshot);
    return levels.is_possible() ? levels.plan() : node;
  });
}

}  // namespace scoter
