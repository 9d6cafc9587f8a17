#include "scoter/conditions.hpp"

namespace scoter {
namespace {

using duckdb::Interval;

// When `day` begins: the earliest and the latest instant by the zone's offsets around it, which
// differ only where clocks change.
std::optional<std::pair<int64_t, int64_t>> start_of(ClientContext& context, int32_t day,
                                                    const LogicalType& type) {
  std::vector<int64_t> starts;
  for (const int32_t shift : {-1, 0, 1}) {
    Value midnight = Value::DATE(duckdb::date_t(day + shift));
    if (!midnight.TryCastAs(context, type)) return std::nullopt;
    starts.push_back(midnight.GetValueUnsafe<int64_t>() - (shift * Interval::MICROS_PER_DAY));
  }
  const auto [first, last] = std::ranges::minmax(starts);
  const auto day_at = [&](int64_t micros) {
    Value time = Value::BIGINT(micros);
    time.Reinterpret(type);
    return time.CastAs(context, LogicalTypeId::DATE).GetValueUnsafe<int32_t>();
  };
  // Another calendar, or the days before the Gregorian one, may count otherwise.
  if (day_at(first - 1) >= day || day_at(last) < day) return std::nullopt;
  return std::pair(first, last);
}

}  // namespace

std::optional<size_t> as_day_of_column(const Expression& expression) {
  if (expression.type != ExpressionType::OPERATOR_CAST ||
      type_of(expression).id() != LogicalTypeId::DATE)
    return std::nullopt;
  const Expression& time = *expression.Cast<duckdb::BoundCastExpression>().child;
  const auto from = type_of(time).id();
  if (from != LogicalTypeId::TIMESTAMP && from != LogicalTypeId::TIMESTAMP_TZ) return std::nullopt;
  return as_column(time);
}

std::vector<Expr> day_bounds(ClientContext& context, const Types& types, size_t column,
                             ExpressionType comparison, const Value& day) {
  using enum ExpressionType;
  constexpr int32_t kMostDays = 3'000'000;  // past the year 9999, which is all that sources take
  if (day.IsNull() || std::abs(day.GetValueUnsafe<int32_t>()) > kMostDays) return {};
  const auto number = day.GetValueUnsafe<int32_t>();
  std::vector<Expr> bounds;
  const auto add = [&](ExpressionType how, int32_t from_day) {
    const auto start = start_of(context, from_day, types[column]);
    if (!start) return;
    Value bound = Value::BIGINT(how == COMPARE_LESSTHAN ? start->second : start->first);
    bound.Reinterpret(types[column]);
    bounds.push_back(share(make_uniq<duckdb::BoundComparisonExpression>(
        how, reference(types, column), make_uniq<duckdb::BoundConstantExpression>(bound))));
  };
  if (comparison == COMPARE_EQUAL || comparison == COMPARE_GREATERTHANOREQUALTO)
    add(COMPARE_GREATERTHANOREQUALTO, number);
  if (comparison == COMPARE_GREATERTHAN) add(COMPARE_GREATERTHANOREQUALTO, number + 1);
  if (comparison == COMPARE_EQUAL || comparison == COMPARE_LESSTHANOREQUALTO)
    add(COMPARE_LESSTHAN, number + 1);
  if (comparison == COMPARE_LESSTHAN) add(COMPARE_LESSTHAN, number);
  return bounds;
}

}  // namespace scoter
