#include "planner/rules/ranges/overlap.hpp"

#include "planner/rules/ranges/branches.hpp"

namespace scoter {
namespace {

// The columns of a table with a row for each piece of a partition.
enum Extent : uint8_t { kItsRange, kItsCut, kLeastKey, kMostKey, kLeastReach, kMostReach, kWidth };

// DuckDB has bound each end of a frame as the key at that end.
Plan extents_of(const Plan& pieces, size_t key, const std::vector<Expr>& functions,
                const Snapshot& snapshot) {
  ClientContext& context = *snapshot.context;
  const auto farthest = [&](const std::string& which) {
    duckdb::vector<OwnedExpression> keys;
    keys.push_back(reference(pieces->types, key));
    for (const Expr& function : functions) {
      const auto& own = function->Cast<WindowCall>();
      if (own.start_expr) keys.push_back(own.start_expr->Copy());
      if (own.end_expr) keys.push_back(own.end_expr->Copy());
    }
    return bind_scalar(context, which, std::move(keys));
  };
  const size_t range = pieces->types.size() - 2;
  const Aggregate by_piece{
      .groups = {range, range + 1},
      .aggregates = {share(bind_aggregate(context, "min", reference(pieces->types, key))),
                     share(bind_aggregate(context, "max", reference(pieces->types, key))),
                     share(bind_aggregate(context, "min", farthest("least"))),
                     share(bind_aggregate(context, "max", farthest("greatest")))}};
  const auto few = static_cast<double>(snapshot.default_tasks());
  const Plan of_cut_partitions =
      filtered(pieces,
               compare(reference(pieces->types, range + 1),
                       ExpressionType::COMPARE_GREATERTHANOREQUALTO, literal(Value::INTEGER(0))),
               pieces->rows);
  return shared(gather(make_node(by_piece, {of_cut_partitions}, few)));
}

// The rows that other ranges need, each with the number of such a range in place of its own.
Plan copies_of(const Plan& pieces, size_t key, const Plan& extents) {
  using Is = ExpressionType;
  const Plan neighbours =
      make_node(Join{.conditions = {{kItsCut, kItsCut},
                                    {kItsRange, kItsRange, Is::COMPARE_NOTEQUAL},
                                    {kLeastKey, kMostReach, Is::COMPARE_LESSTHANOREQUALTO},
                                    {kMostKey, kLeastReach, Is::COMPARE_GREATERTHANOREQUALTO}}},
                {extents, extents}, extents->rows);
  const size_t range = pieces->types.size() - 2;
  const Plan pairs =
      make_node(Join{.conditions = {{range, kItsRange},
                                    {range + 1, kItsCut},
                                    {key, kWidth + kLeastReach, Is::COMPARE_GREATERTHANOREQUALTO},
                                    {key, kWidth + kMostReach, Is::COMPARE_LESSTHANOREQUALTO}}},
                {pieces, broadcast(neighbours)}, extents->rows);
  Columns output = column_range(0, range);
  output.push_back(pieces->types.size() + kWidth + kItsRange);
  return select(pairs, output);
}

Plan marked_as_own(const Plan& rows, size_t width, bool is_own) {
  Projection marked(rows, column_range(0, width));
  marked.append(called("own", literal(Value::BOOLEAN(is_own))));
  return marked.finish();
}

}  // namespace

bool reaches_along_key(const Expression& function) {
  using Bound = duckdb::WindowBoundary;
  const auto& call = function.Cast<WindowCall>();
  if (call.orders.size() != 1 || call.IsVolatile() || (!call.start_expr && !call.end_expr))
    return false;
  const LogicalType& type = type_of(*call.orders[0].expression);
  const auto is_near = [&](Bound bound, const OwnedExpression& key) {
    return bound == Bound::CURRENT_ROW_RANGE ||
           ((bound == Bound::EXPR_PRECEDING_RANGE || bound == Bound::EXPR_FOLLOWING_RANGE) &&
            type_of(*key) == type);
  };
  const bool has_a_frame = call.aggregate || call.type == ExpressionType::WINDOW_FIRST_VALUE ||
                           call.type == ExpressionType::WINDOW_LAST_VALUE ||
                           call.type == ExpressionType::WINDOW_NTH_VALUE;
  return has_a_frame && has_a_plain_order(type) && is_near(call.start, call.start_expr) &&
         is_near(call.end, call.end_expr);
}

Plan with_overlap(const Plan& ranged, const AssignRanges& ranges,
                  const std::vector<Expr>& functions, const Snapshot& snapshot) {
  const Plan pieces = shared(ranged);
  const size_t width = pieces->types.size() - 2;
  const size_t key = ranges.keys.back().column;
  const Plan copies =
      make_node(ranged->op, {copies_of(pieces, key, extents_of(pieces, key, functions, snapshot))});
  const Plan all = make_node(Union{.ordered = false}, {marked_as_own(pieces, width, true),
                                                       marked_as_own(copies, width, false)});
  const Plan computed = make_node(Window{functions, /*partial=*/true}, {all});
  Columns output = column_range(0, width);
  std::ranges::copy(column_range(width + 1, functions.size()), std::back_inserter(output));
  return select(filtered(computed, reference(computed->types, width), pieces->rows), output);
}

}  // namespace scoter
