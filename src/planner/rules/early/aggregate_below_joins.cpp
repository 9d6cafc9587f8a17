// Where one side of a join has all that is aggregated, and the other only names the groups, the
// first is aggregated by its keys before the join. Text is then looked up, hashed and compared for
// each key, and not for each row. A state that finds several matches counts that often, as its rows
// would have, so no key needs to be unique.
//
//   Aggregate by d.name: sum(f.x)        Aggregate (merge, then final) by d.name
//     Join f.k = d.k               =>      Join f.k = d.k
//       f                                    Aggregate (partial, then meeting) by f.k: sum(f.x)
//       d                                    d
//
// The side of a semi join that is only looked into loses its duplicates likewise.
#include "planner/rules/built_in.hpp"
#include "planner/rules/early/groups.hpp"
#include "scoter/conditions.hpp"

namespace scoter {
namespace {

// For one more stage, and a hash table.
bool shrinks_enough(const Node& input, double groups, const Snapshot& snapshot) {
  constexpr double kRowsOfAGroup = 3;
  constexpr size_t kLeastTasks = 4;
  const double rows = likely_rows(input);
  return kRowsOfAGroup * groups <= rows &&
         is_large(input.bytes() * rows / std::max(input.rows, 1.0), kLeastTasks, snapshot);
}

// An aggregate's groups and calls, as they read the join below its projections.
struct OverJoin {
  Plan join;
  std::vector<Expr> groups;
  std::vector<Expr> calls;
  std::vector<Expr> conditions;  // for each call, the rows that it counts. Null for all
};

// In sum(CASE WHEN condition THEN x END), the condition may be about the other side. So may a
// FILTER.
Expr take_condition(Expr& call) {
  if (type_of(*call).IsNested()) return nullptr;  // CASE takes no array
  auto own = copy_aggregate(*call);
  OwnedExpression condition = std::move(own->filter);
  if (!condition && own->children.size() == 1 &&
      own->children[0]->type == ExpressionType::CASE_EXPR) {
    auto& choice = own->children[0]->Cast<duckdb::BoundCaseExpression>();
    if (choice.case_checks.size() != 1 ||
        choice.else_expr->type != ExpressionType::VALUE_CONSTANT || constant_of(*choice.else_expr))
      return nullptr;
    condition = std::move(choice.case_checks[0].when_expr);
    own->children[0] = OwnedExpression(std::move(choice.case_checks[0].then_expr));
  }
  if (!condition) return nullptr;
  call = share(std::move(own));
  return share(std::move(condition));
}

std::optional<OverJoin> over_a_join(const Plan& node) {
  const auto& whole = *node->as<Aggregate>();
  OverJoin over{node->inputs[0], {}, whole.aggregates};
  for (const size_t group : whole.groups) over.groups.push_back(column(over.join->types, group));
  // Each level may double an expression.
  constexpr size_t kMostProjections = 6;
  for (size_t level = 0; level < kMostProjections && over.join->as<Project>(); ++level) {
    const auto& below = over.join->as<Project>()->expressions;
    if (over.join->on_head() || std::ranges::any_of(below, &Expression::IsVolatile)) return {};
    for (auto* list : {&over.groups, &over.calls}) {
      for (Expr& own : *list)
        own = share(
            replace_columns(*own, [&](const auto& read) { return below[read.index]->Copy(); }));
    }
    over.join = over.join->inputs[0];
  }
  for (Expr& call : over.calls) {
    // It is also going to see the rows that the join would have dropped.
    if (!never_fails(*call) || !hides_order(*call)) return {};
    over.conditions.push_back(take_condition(call));
  }
  const auto* join = unplaced<Join>(over.join);
  const bool fits = join && join->type == JoinType::INNER && join->form == Join::Form::comparison &&
                    !join->predicate && !hash_conditions(*join).empty();
  return fits ? std::optional(over) : std::nullopt;
}

class Early {
 public:
  Early(const OverJoin& over, size_t side)
      : over_(over),
        side_(side),
        rows_(over.join->inputs[side]),
        other_(over.join->inputs[1 - side]),
        first_(side == 0 ? 0 : other_->types.size()) {
    std::set<size_t> used;
    for (const Expr& group : over.groups) collect_columns(*group, used);
    for (const Expr& condition : over.conditions) {
      if (condition) collect_columns(*condition, used);
    }
    for (const size_t own : used) {
      if (is_own(own)) keep(own - first_);
      names_by_text_ |= !is_own(own) && over.join->types[own].id() == LogicalTypeId::VARCHAR;
    }
    for (const auto& condition : join().conditions)
      keep(side == 0 ? condition.left : condition.right);
    groups_ = likely_groups(*rows_, keys_);
  }

  bool is_possible() const {
    std::set<size_t> used;
    for (const Expr& call : over_.calls) collect_columns(*call, used);
    return std::ranges::all_of(used, [&](size_t own) { return is_own(own); }) &&
           std::ranges::all_of(keys_,
                               [&](size_t key) { return has_plain_equality(rows_->types[key]); });
  }

  // A join of numbers with a small table costs less than an aggregate, and one that drops most rows
  // should come first.
  bool pays(const Aggregate& whole, const Snapshot& snapshot) {
    const auto condition = hash_conditions(join())[0];
    const size_t own_key = side_ == 0 ? condition.left : condition.right;
    const double of_rows = likely_groups(*rows_, {own_key});
    const double of_other = likely_groups(*other_, {side_ == 0 ? condition.right : condition.left});
    // Without statistics, the other side tells how many keys there are.
    if (of_other < of_rows) {
      Columns rest = keys_;
      std::erase(rest, own_key);
      groups_ = std::min(groups_, of_other * likely_groups(*rows_, rest));
    }
    const bool is_dear = names_by_text_ || whole.sets.size() > 1 ||
                         other_->bytes() > static_cast<double>(snapshot.broadcast_bytes);
    return is_dear && 2 * other_->rows >= std::min(of_rows, of_other) &&
           shrinks_enough(*rows_, groups_, snapshot);
  }

  Plan plan(const Plan& aggregate) const {
    std::vector<Expr> different;
    Columns places;
    for (const Expr& call : over_.calls) {
      const auto same =
          std::ranges::find_if(different, [&](const Expr& own) { return own->Equals(*call); });
      places.push_back(first_ + keys_.size() + static_cast<size_t>(same - different.begin()));
      if (same == different.end()) different.push_back(call);
    }
    const Plan states = early_states(different);
    Join moved = join();
    for (auto& condition : moved.conditions) {
      size_t& own = side_ == 0 ? condition.left : condition.right;
      own = place_of(own);
    }
    Plan joined = make_node(std::move(moved),
                            side_ == 0 ? std::vector{states, other_} : std::vector{other_, states},
                            states->rows);
    for (const auto& own : over_.join->annotations)
      joined = annotate(joined, own->value, own->text);
    const auto in_joined = [&](const auto& read) {
      const size_t of_other =
          side_ == 0 ? read.index - rows_->types.size() + states->types.size() : read.index;
      return reference(joined->types,
                       is_own(read.index) ? first_ + place_of(read.index - first_) : of_other);
    };
    Project project;
    for (const Expr& group : over_.groups)
      project.expressions.push_back(share(replace_columns(*group, in_joined)));
    for (size_t i = 0; i < places.size(); ++i) {
      auto state = reference(joined->types, places[i]);
      if (const Expr& condition = over_.conditions[i]) {
        state = make_uniq<duckdb::BoundCaseExpression>(
            replace_columns(*condition, in_joined), std::move(state),
            constant(Value(joined->types[places[i]]))->Copy());
      }
      project.expressions.push_back(share(std::move(state)));
    }
    return final_step(aggregate, coarser_step(aggregate, make_node(std::move(project), {joined})));
  }

 private:
  const Join& join() const { return *over_.join->as<Join>(); }
  bool is_own(size_t column) const {
    return column >= first_ && column - first_ < rows_->types.size();
  }
  void keep(size_t column) {
    if (!contains(keys_, column)) keys_.push_back(column);
  }
  size_t place_of(size_t column) const {
    return static_cast<size_t>(std::ranges::find(keys_, column) - keys_.begin());
  }

  Plan early_states(const std::vector<Expr>& calls) const {
    Aggregate early{.groups = keys_};
    for (const Expr& call : calls) {
      early.aggregates.push_back(share(replace_columns(
          *call, [&](const auto& read) { return reference(rows_->types, read.index - first_); })));
    }
    // More than the other side has, so that runtime filters still come from there.
    const double rows = std::max(groups_, 2 * other_->rows);
    const Plan partial = partial_step(make_node(early, {rows_}, rows));
    early.step = Aggregate::Step::meeting;
    early.first_state = keys_.size();
    early.groups = column_range(0, keys_.size());
    return make_node(std::move(early), {partial}, rows);
  }

  const OverJoin& over_;
  size_t side_;
  Plan rows_;
  Plan other_;
  size_t first_;  // of its columns in the join's
  Columns keys_;
  bool names_by_text_ = false;
  double groups_ = 0;
};

Plan without_duplicates(const Plan& node, const Snapshot& snapshot) {
  Join join = *node->as<Join>();
  if (join.form != Join::Form::comparison || join.predicate ||
      (join.type != JoinType::SEMI && join.type != JoinType::ANTI))
    return node;
  const Plan& keys = node->inputs[1];
  Aggregate distinct;
  for (auto& condition : join.conditions) {
    if (!has_plain_equality(keys->types[condition.right])) return node;
    distinct.groups.push_back(std::exchange(condition.right, distinct.groups.size()));
  }
  const double groups = likely_groups(*keys, distinct.groups);
  if (!shrinks_enough(*keys, groups, snapshot)) return node;
  return make_node(std::move(join),
                   {node->inputs[0], make_node(std::move(distinct), {keys}, groups)}, node->rows);
}

}  // namespace

Plan aggregate_below_joins(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    if (unplaced<Join>(node)) return without_duplicates(node, snapshot);
    const auto* whole = node->on_head() ? nullptr : node->as<Aggregate>();
    if (!whole || whole->step != Aggregate::Step::whole || !can_run_in_steps(*whole)) return node;
    const auto over = over_a_join(node);
    if (!over) return node;
    for (const size_t side : {0U, 1U}) {
      Early early(*over, side);
      if (early.is_possible() && early.pays(*whole, snapshot)) return early.plan(node);
    }
    return node;
  });
}

}  // namespace scoter
