// Three functions that need all values are written with others that don't.
//
//   mode(x)         =>   arg_max(x, n), over the count n of each value
//   histogram(x)    =>   a map of those counts
//   mad(x)          =>   median(abs(x - median(x)))
#include <duckdb/common/types/decimal.hpp>

#include "planner/rules/ranges/branches.hpp"

namespace scoter {
namespace {

// A difference must fit, and be interpolated in the same width.
bool has_plain_distances(const LogicalType& type) {
  if (type.id() != LogicalTypeId::DECIMAL) return type.IsFloating();
  const auto width = duckdb::DecimalType::GetWidth(type);
  return width != duckdb::Decimal::MAX_WIDTH_INT64 && width != duckdb::Decimal::MAX_WIDTH_INT128;
}

bool can_be_rewritten(const Expr& aggregate) {
  const auto& own = aggregate->Cast<BoundAggregateExpression>();
  if (own.children.size() != 1 || own.IsDistinct() || own.order_bys) return false;
  const LogicalType& type = type_of(*own.children[0]);
  if (own.function.name == "mad") return has_plain_distances(type);
  // To DuckDB's maps, no two NaNs are one value.
  return (own.function.name == "mode" || own.function.name == "histogram") &&
         has_a_plain_order(type) && !type.IsFloating();
}

class Rewriting {
 public:
  Rewriting(const Branches& branches, const Snapshot& snapshot)
      : branches_(branches), snapshot_(snapshot), width_(branches.groups().size()) {}

  Plan result_of(const Expr& aggregate) const {
    const auto& name = aggregate->Cast<BoundAggregateExpression>().function.name;
    const size_t value = argument_of(aggregate);
    Plan own;
    if (name == "mad") own = mad(value);
    if (name == "mode") own = mode(value);
    if (name == "histogram") own = histogram(value);
    Projection typed(own, branches_.groups());
    typed.append(cast(snapshot_, reference(own->types, width_), type_of(*aggregate)));
    return typed.finish();
  }

 private:
  Plan by_groups(const Plan& input, std::vector<Expr> calls) const {
    return make_node(Aggregate{.groups = branches_.groups(), .aggregates = std::move(calls)},
                     {input}, branches_.rest()->rows);
  }

  // The groups, a value, and its count.
  Plan counts(size_t value) const {
    const Plan& rows = branches_.input();
    return make_node(
        Aggregate{.groups = branches_.groups_and({value}), .aggregates = {count_of_rows()}},
        {filtered(rows, is_set(reference(rows->types, value)), rows->rows)});
  }

  Plan mode(size_t value) const {
    const Plan all = counts(value);
    return by_groups(all, {aggregate_call(snapshot_, "arg_max", reference(all->types, width_),
                                          reference(all->types, width_ + 1))});
  }

  Plan histogram(size_t value) const {
    const Plan all = counts(value);
    std::vector<Expr> lists;
    for (const size_t own : {width_, width_ + 1}) {
      auto list = bind_aggregate(*snapshot_.context, "list", reference(all->types, own));
      list->order_bys = make_uniq<duckdb::BoundOrderModifier>();
      list->order_bys->orders.push_back(ascending(reference(all->types, width_)));
      lists.push_back(share(std::move(list)));
    }
    const Plan both = by_groups(all, std::move(lists));
    Projection map(both, branches_.groups());
    map.append(
        call(snapshot_, "map", reference(both->types, width_), reference(both->types, width_ + 1)));
    return map.finish();
  }

  Plan median(const Plan& rows, size_t value) const {
    return by_groups(
        rows, {share(bind_aggregate(*snapshot_.context, "median", reference(rows->types, value)))});
  }

  Plan mad(size_t value) const {
    const Plan rows = branches_.beside(branches_.input(), median(branches_.input(), value));
    duckdb::vector<OwnedExpression> difference;
    difference.push_back(call(snapshot_, "-", reference(rows->types, value),
                              reference(rows->types, rows->types.size() - 1)));
    Projection distances(rows, branches_.groups());
    distances.append(bind_scalar(*snapshot_.context, "abs", std::move(difference)));
    return median(distances.finish(), width_);
  }

  const Branches& branches_;
  const Snapshot& snapshot_;
  size_t width_;
};

}  // namespace

Plan split_holistic(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    // Of two modes, DuckDB gives the first only in an input that one thread reads.
    if (!with_surely_large_input(node, can_be_rewritten, snapshot)) return node;
    const Branches branches(node, can_be_rewritten);
    std::vector<Plan> results;
    for (const Expr& own : branches.calls())
      results.push_back(Rewriting(branches, snapshot).result_of(own));
    return branches.join(results);
  });
}

}  // namespace scoter
