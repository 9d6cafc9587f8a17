#include "plan/window_pieces.hpp"

#include "plan/aggregate_steps.hpp"

namespace scoter {
namespace {

using Bound = duckdb::WindowBoundary;
using Mended = Mending::Kind;

std::optional<int64_t> whole_number(const OwnedExpression& expression) {
  if (expression->type != ExpressionType::VALUE_CONSTANT) return std::nullopt;
  const Value& value = expression->Cast<duckdb::BoundConstantExpression>().value;
  if (value.IsNull() || value.type().id() != LogicalTypeId::BIGINT) return std::nullopt;
  return value.GetValue<int64_t>();
}

// How far a bound lies after the current row, if that is fixed.
std::optional<int64_t> rows_ahead(Bound bound, const OwnedExpression& offset) {
  if (bound == Bound::CURRENT_ROW_ROWS) return 0;
  if (bound != Bound::EXPR_PRECEDING_ROWS && bound != Bound::EXPR_FOLLOWING_ROWS)
    return std::nullopt;
  const auto rows = whole_number(offset);
  if (!rows || *rows < 0) return std::nullopt;
  return bound == Bound::EXPR_FOLLOWING_ROWS ? *rows : -*rows;
}

bool is_at_ties(Bound bound) {
  return bound == Bound::CURRENT_ROW_RANGE || bound == Bound::CURRENT_ROW_GROUPS;
}

// Without an order, all rows tie.
bool is_unbounded(const WindowCall& call, Bound bound) {
  return bound == Bound::UNBOUNDED_PRECEDING || bound == Bound::UNBOUNDED_FOLLOWING ||
         (call.orders.empty() && bound == Bound::CURRENT_ROW_RANGE);
}

bool has_one_state(const WindowCall& call) {
  const Expr aggregate = as_aggregate(call);
  return can_run_in_steps({.aggregates = {aggregate}}) && state_types(*aggregate).size() == 1;
}

std::optional<Mending> for_unbounded_frame(const WindowCall& call) {
  const bool picks = call.type == ExpressionType::WINDOW_FIRST_VALUE ||
                     call.type == ExpressionType::WINDOW_LAST_VALUE;
  if (call.exclude_clause != duckdb::WindowExcludeMode::NO_OTHER || !call.arg_orders.empty() ||
      !(picks || (call.aggregate && has_one_state(call))))
    return std::nullopt;
  Mending mending{.kind = picks ? Mended::pick : Mended::state,
                  .sees_start = is_unbounded(call, call.start),
                  .sees_end = is_unbounded(call, call.end)};
  // The states of later pieces are merged in any order.
  if (mending.sees_end && call.aggregate && call.aggregate->name == "any_value")
    return std::nullopt;
  if (mending.sees_start && mending.sees_end) return mending;
  const Bound other = mending.sees_start ? call.end : call.start;
  const auto ahead = rows_ahead(other, mending.sees_start ? call.end_expr : call.start_expr);
  // A frame that stops just short of its row still holds all of the pieces on that side.
  const bool stops_short = !picks && ahead == (mending.sees_start ? -1 : 1);
  mending.needs_ties = is_at_ties(other) && !call.orders.empty();
  mending.is_whole_at_last_row = mending.sees_start && !stops_short;
  return mending.needs_ties || ahead == 0 || stops_short ? std::optional(mending) : std::nullopt;
}

std::optional<Mending> for_frame(const WindowCall& call) {
  // DuckDB ignores the frame of a first_value that it can stream.
  const bool streams = call.type == ExpressionType::WINDOW_FIRST_VALUE && call.orders.empty();
  if (streams && !is_unbounded(call, call.start)) return std::nullopt;
  if (is_unbounded(call, call.start) || is_unbounded(call, call.end))
    return for_unbounded_frame(call);
  const auto first = rows_ahead(call.start, call.start_expr);
  const auto last = rows_ahead(call.end, call.end_expr);
  if (!first || !last || call.exclude_clause > duckdb::WindowExcludeMode::CURRENT_ROW)
    return std::nullopt;
  return Mending{.kind = Mended::patch,
                 .reach = static_cast<uint64_t>(std::max(std::abs(*first), std::abs(*last)))};
}

std::optional<Mending> for_offset(const WindowCall& call) {
  const auto rows = call.offset_expr ? whole_number(call.offset_expr) : 1;
  if (!rows || *rows == INT64_MIN || call.ignore_nulls) return std::nullopt;
  return Mending{.kind = Mended::patch, .reach = static_cast<uint64_t>(std::abs(*rows))};
}

std::optional<Mending> for_rank(const WindowCall& call, Mended kind) {
  if (call.orders.empty()) return std::nullopt;
  return Mending{.kind = kind, .needs_ties = true};
}

}  // namespace

std::optional<Mending> how_to_mend(const Expression& function) {
  const auto& call = function.Cast<WindowCall>();
  using Type = ExpressionType;
  // It may be computed twice.
  if (call.IsVolatile() && (!call.children.empty() || call.filter_expr)) return std::nullopt;
  if (call.aggregate || call.type == Type::WINDOW_FIRST_VALUE ||
      call.type == Type::WINDOW_LAST_VALUE || call.type == Type::WINDOW_NTH_VALUE)
    return for_frame(call);
  if (!call.arg_orders.empty()) return std::nullopt;
  switch (call.type) {
    case Type::WINDOW_ROW_NUMBER:
      return Mending();
    case Type::WINDOW_RANK:
      return for_rank(call, Mended::position);
    case Type::WINDOW_RANK_DENSE:
      return for_rank(call, Mended::dense_rank);
    case Type::WINDOW_PERCENT_RANK:
      return for_rank(call, Mended::percent_rank);
    case Type::WINDOW_CUME_DIST:
      return for_rank(call, Mended::cume_dist);
    case Type::WINDOW_NTILE: {
      const int64_t tiles = whole_number(call.children[0]).value_or(0);
      return tiles > 0 ? std::optional(Mending{.kind = Mended::ntile, .tiles = tiles})
                       : std::nullopt;
    }
    case Type::WINDOW_LAG:
    case Type::WINDOW_LEAD:
      return for_offset(call);
    default:
      return std::nullopt;
  }
}

bool sees_all(const WindowCall& call) {
  return is_unbounded(call, call.start) && is_unbounded(call, call.end) &&
         call.exclude_clause == duckdb::WindowExcludeMode::NO_OTHER;
}

Expr as_aggregate(const Expression& function) {
  const auto copy = function.Copy();
  auto& call = copy->Cast<WindowCall>();
  if (!call.aggregate)
    throw duckdb::InvalidInputException("%s isn't an aggregate", call.ToString());
  auto aggregate = make_uniq<BoundAggregateExpression>(
      *call.aggregate, std::move(call.children), std::move(call.filter_expr),
      std::move(call.bind_info),
      call.distinct ? duckdb::AggregateType::DISTINCT : duckdb::AggregateType::NON_DISTINCT);
  if (!call.arg_orders.empty()) {
    aggregate->order_bys = make_uniq<duckdb::BoundOrderModifier>();
    aggregate->order_bys->orders = std::move(call.arg_orders);
  }
  aggregate->alias = call.alias;
  return share(std::move(aggregate));
}

Expr giving_states(ClientContext& context, const Expression& function) {
  const auto steps = step_expressions(
      context, {.aggregates = {as_aggregate(function)}, .step = Aggregate::Step::partial});
  auto& partial = steps[0]->Cast<BoundAggregateExpression>();
  auto copy = function.Copy();
  auto& call = copy->Cast<WindowCall>();
  *call.aggregate = partial.function;
  call.bind_info = std::move(partial.bind_info);
  call.return_type = type_of(partial);
  // DuckDB's windows pass no rows to an aggregate without an argument.
  if (call.children.empty()) call.children.push_back(constant(Value::BOOLEAN(true))->Copy());
  return share(std::move(copy));
}

}  // namespace scoter
