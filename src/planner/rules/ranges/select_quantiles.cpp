// An exact quantile needs only the values near it, and the count of those below. A sample gives two
// bounds around each, which cut the values into zones. All zones are counted, and the values are
// collected from those that hold a quantile. So a poor sample costs time, but no exactness.
//
//   Aggregate median(x), sum(y)        Join
//     input                       =>     Aggregate sum(y) (Shared input)
//                                        Pick median
//                                          the values in its zones, and the counts of the others
#include "planner/rules/ranges/branches.hpp"

namespace scoter {
namespace {

using Is = ExpressionType;

// In a sample of this size, a quantile strays by more than the margin once in a million times.
constexpr double kSampleRows = 100'000;
constexpr double kMargin = 0.008;
// A smaller group is collected whole. That also bounds the tables that all tasks get.
constexpr int64_t kLeastSampledRows = 200;
// Each costs a row two comparisons, and a zone is a bit of a number.
constexpr size_t kMostFractions = 12;

bool is_selectable(const Expr& aggregate) {
  const auto& own = aggregate->Cast<BoundAggregateExpression>();
  const size_t fractions = fractions_of(own).size();
  return fractions > 0 && fractions <= kMostFractions && !own.IsDistinct() && !own.order_bys &&
         has_a_plain_order(type_of(*own.children[0]));
}

class Selection {
 public:
  Selection(const Plan& node, const Snapshot& snapshot)
      : snapshot_(snapshot), branches_(node, is_selectable) {
    for (const Expr& own : branches_.calls())
      quantiles_.push_back({own, argument_of(own), fractions_of(*own)});
  }

  Plan plan() const {
    const Plan bounds = shared(bounds_from(sample()));
    const std::vector<Plan> zones = count_zones(with_zones(bounds));
    const Plan near = shared(collect(bounds, zones));
    std::vector<Plan> results;
    results.reserve(zones.size());
    for (const Plan& own : zones) results.push_back(pick(results.size(), near, own));
    return branches_.join(results);
  }

 private:
  struct Quantile {
    Expr call;
    size_t value = 0;  // its column of the input
    std::vector<double> fractions;
  };

  Expr of(const std::string& function, const Plan& input, size_t own) const {
    return share(bind_aggregate(*snapshot_.context, function, reference(input->types, own)));
  }

  Plan sample() const {
    const Plan& counts = branches_.rest();
    const Plan total =
        make_node(Aggregate{.aggregates = {of("sum", counts, groups_.size())}}, {counts});
    Projection chance(total, {});
    chance.append(call(snapshot_, "/", literal(Value::DOUBLE(kSampleRows)),
                       cast(snapshot_, reference(total->types, 0), LogicalTypeId::DOUBLE)));
    const Plan rows = make_node(AppendRow{}, {input_, broadcast(chance.finish())});
    return gather(filtered(rows,
                           compare(bind_scalar(*snapshot_.context, "random"), Is::COMPARE_LESSTHAN,
                                   reference(rows->types, rows->types.size() - 1)),
                           kSampleRows));
  }

  Expr bound_at(double fraction, const Plan& sample, size_t value) const {
    return aggregate_call(snapshot_, "quantile_disc", reference(sample->types, value),
                          literal(Value::DOUBLE(std::clamp(fraction, 0.0, 1.0))));
  }

  // The rows in the sample, and two bounds for each fraction.
  Plan bounds_from(const Plan& sample) const {
    Aggregate bounds{.groups = groups_, .aggregates = {count_of_rows()}};
    for (const Quantile& quantile : quantiles_) {
      for (const double fraction : quantile.fractions) {
        bounds.aggregates.push_back(bound_at(fraction - kMargin, sample, quantile.value));
        bounds.aggregates.push_back(bound_at(fraction + kMargin, sample, quantile.value));
      }
    }
    Plan all = make_node(std::move(bounds), {sample});
    if (groups_.empty()) return all;
    return filtered(all,
                    compare(reference(all->types, groups_.size()), Is::COMPARE_GREATERTHAN,
                            number(kLeastSampledRows)),
                    most_large_groups());
  }

  static double most_large_groups() { return kSampleRows / kLeastSampledRows; }

  // For each quantile its value, and then the zone of that: NULL in a group without bounds. Any
  // columns after the bounds come last.
  Plan with_zones(const Plan& bounds) const {
    const Plan rows = branches_.beside(input_, broadcast(bounds));
    size_t bound = input_->types.size() + 1;
    Project project;
    for (const size_t group : groups_) project.expressions.push_back(column(rows->types, group));
    for (const Quantile& quantile : quantiles_) {
      OwnedExpression zone;
      for (size_t i = 0; i < 2 * quantile.fractions.size(); ++i) {
        auto is_past =
            cast(snapshot_,
                 compare(reference(rows->types, quantile.value),
                         i % 2 == 0 ? Is::COMPARE_GREATERTHANOREQUALTO : Is::COMPARE_GREATERTHAN,
                         reference(rows->types, bound++)),
                 LogicalTypeId::TINYINT);
        zone =
            zone ? call(snapshot_, "+", std::move(zone), std::move(is_past)) : std::move(is_past);
      }
      project.expressions.push_back(column(rows->types, quantile.value));
      project.expressions.push_back(share(called("zone", std::move(zone))));
    }
    while (bound < rows->types.size()) project.expressions.push_back(column(rows->types, bound++));
    return make_node(std::move(project), {rows});
  }

  size_t value_column(size_t quantile) const { return groups_.size() + (2 * quantile); }
  size_t zone_column(size_t quantile) const { return value_column(quantile) + 1; }

  // `input` ends with a count. Appends how many there are up to each row and in all, and whether
  // the row holds a value that the quantile needs.
  Plan with_places(const Plan& input, const Quantile& quantile) const {
    const size_t count = input->types.size() - 1;
    Window sums;
    for (const auto end :
         {duckdb::WindowBoundary::CURRENT_ROW_ROWS, duckdb::WindowBoundary::UNBOUNDED_FOLLOWING}) {
      auto sum = bind_aggregate(*snapshot_.context, "sum", reference(input->types, count));
      auto own =
          make_uniq<WindowCall>(Is::WINDOW_AGGREGATE, type_of(*sum),
                                make_uniq<duckdb::AggregateFunction>(sum->function), nullptr);
      own->children = std::move(sum->children);
      for (const size_t group : groups_) own->partitions.push_back(reference(input->types, group));
      for (size_t key = groups_.size(); key < count; ++key)
        own->orders.push_back(ascending(reference(input->types, key)));
      own->start = duckdb::WindowBoundary::UNBOUNDED_PRECEDING;
      own->end = end;
      sums.expressions.push_back(
          share(called(sums.expressions.empty() ? "so_far" : "total", std::move(own))));
    }
    const Plan summed = make_node(std::move(sums), {input});
    const auto real = [&](size_t own) {
      return cast(snapshot_, reference(summed->types, own), LogicalTypeId::DOUBLE);
    };
    const auto times = [](double value) { return literal(Value::DOUBLE(value)); };
    OwnedExpression is_needed;
    for (const double fraction : quantile.fractions) {
      const auto past = call(snapshot_, "-", real(count + 1),
                             call(snapshot_, "*", real(count + 2), times(fraction)));
      is_needed = join_by(
          Is::CONJUNCTION_OR, std::move(is_needed),
          make_uniq<duckdb::BoundBetweenExpression>(
              past->Copy(), times(-2), call(snapshot_, "+", real(count), times(2)), true, true));
    }
    Projection marked(summed);
    marked.append(called("needed", std::move(is_needed)));
    return marked.finish();
  }

  // For each quantile a table of its zones, their counts, and the columns of `with_places`.
  std::vector<Plan> count_zones(const Plan& rows) const {
    Aggregate by_all{.groups = groups_, .aggregates = {count_of_rows()}};
    OwnedExpression has_bounds;
    for (size_t i = 0; i < quantiles_.size(); ++i) {
      by_all.groups.push_back(zone_column(i));
      has_bounds = join_by(Is::CONJUNCTION_OR, std::move(has_bounds),
                           is_set(reference(rows->types, zone_column(i))));
    }
    const double few = groups_.empty() ? 100 : most_large_groups();
    const Plan cells = shared(gather(
        make_node(std::move(by_all), {filtered(rows, std::move(has_bounds), rows->rows)}, few)));
    std::vector<Plan> zones;
    for (size_t i = 0; i < quantiles_.size(); ++i) {
      const size_t zone = groups_.size() + i;
      const Plan counts =
          make_node(Aggregate{.groups = branches_.groups_and({zone}),
                              .aggregates = {of("sum", cells, cells->types.size() - 1)}},
                    {filtered(cells, is_set(reference(cells->types, zone)), few)});
      zones.push_back(shared(with_places(counts, quantiles_[i])));
    }
    return zones;
  }

  OwnedExpression bit_of(const Plan& input, size_t zone) const {
    return call(snapshot_, "<<", number(1),
                cast(snapshot_, reference(input->types, zone), LogicalTypeId::BIGINT));
  }

  // Keeps the rows that any quantile needs, with a NULL for each value that isn't needed.
  Plan collect(Plan bounds, const std::vector<Plan>& zones) const {
    for (const Plan& own : zones) {
      auto bits = bind_aggregate(*snapshot_.context, "bit_or", bit_of(own, groups_.size()));
      bits->filter = reference(own->types, own->types.size() - 1);
      const Plan needed =
          make_node(Aggregate{.groups = groups_, .aggregates = {share(std::move(bits))}}, {own});
      bounds = branches_.beside(bounds, needed);
    }
    const Plan rows = with_zones(bounds);
    const size_t width = rows->types.size() - zones.size();
    Project kept;
    for (const size_t own : column_range(0, width))
      kept.expressions.push_back(column(rows->types, own));
    OwnedExpression is_any_needed;
    for (size_t i = 0; i < zones.size(); ++i) {
      const auto value = reference(rows->types, value_column(i));
      const auto is_needed = join_by(Is::CONJUNCTION_AND,
                                     compare(call(snapshot_, "&", reference(rows->types, width + i),
                                                  bit_of(rows, zone_column(i))),
                                             Is::COMPARE_DISTINCT_FROM, number(0)),
                                     is_set(value->Copy()));
      is_any_needed = join_by(Is::CONJUNCTION_OR, std::move(is_any_needed), is_needed->Copy());
      kept.expressions[value_column(i)] =
          share(called("value", or_null(value->Copy(), is_needed->Copy())));
    }
    return make_node(std::move(kept),
                     {filtered(rows, std::move(is_any_needed), 2 * kMargin * rows->rows)});
  }

  // A zone that wasn't collected stands among the values as one, with its count.
  Plan pick(size_t quantile, const Plan& near, const Plan& zones) const {
    const size_t width = groups_.size();
    const Plan values = make_node(
        Aggregate{.groups = branches_.groups_and({zone_column(quantile), value_column(quantile)}),
                  .aggregates = {count_of_rows()}},
        {filtered(near, is_set(reference(near->types, value_column(quantile))), near->rows)});
    const Plan others = filtered(zones,
                                 compare(reference(zones->types, zones->types.size() - 1),
                                         Is::COMPARE_EQUAL, literal(Value::BOOLEAN(false))),
                                 zones->rows);
    Projection counts(others, branches_.groups_and({width}));
    counts.append(literal(Value(values->types[width + 1])));
    counts.append(cast(snapshot_, reference(others->types, width + 1), LogicalTypeId::BIGINT));
    const Plan placed = with_places(make_node(Union{.ordered = false}, {values, counts.finish()}),
                                    quantiles_[quantile]);
    const Plan few = filtered(placed, reference(placed->types, placed->types.size() - 1),
                              branches_.rest()->rows);
    const Plan lists =
        make_node(Aggregate{.groups = groups_,
                            .aggregates = {of("max", few, width + 4), of("list", few, width + 1),
                                           of("list", few, width + 3)}},
                  {few}, branches_.rest()->rows);
    return make_node(PickQuantiles{{.aggregates = {quantiles_[quantile].call}}}, {lists});
  }

  const Snapshot& snapshot_;
  Branches branches_;
  const Columns& groups_ = branches_.groups();
  const Plan& input_ = branches_.input();
  std::vector<Quantile> quantiles_;
};

}  // namespace

Plan select_quantiles(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* whole = with_large_groups(node, snapshot);
    return whole && std::ranges::any_of(whole->aggregates, is_selectable)
               ? Selection(node, snapshot).plan()
               : node;
  });
}

}  // namespace scoter
