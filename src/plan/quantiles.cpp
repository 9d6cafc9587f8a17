#include "plan/quantiles.hpp"

#include <cmath>
#include <core_functions/aggregate/quantile_helpers.hpp>

#include "plan/aggregate_states.hpp"

namespace scoter {
namespace {

// Of the least value that at least this share of all doesn't exceed. A decimal share is exact.
uint64_t discrete_place(const duckdb::QuantileValue& share, uint64_t count) {
  const auto all = static_cast<double>(count);
  const uint64_t above =
      share.val.type().id() == LogicalTypeId::DECIMAL
          ? ((share.scaling - share.integral) * duckdb::hugeint_t(0, count) / share.scaling).lower
          : static_cast<uint64_t>(all - (all * share.dbl));
  return count - 1 - std::min(above, count - 1);
}

}  // namespace

std::vector<double> fractions_of(const Expression& aggregate) {
  const auto& call = aggregate.Cast<BoundAggregateExpression>();
  constexpr std::array kNames{"median", "quantile_cont", "quantile_disc"};
  if (std::ranges::count(kNames, call.function.name) == 0 || !call.bind_info) return {};
  const auto& asked = call.bind_info->Cast<duckdb::QuantileBindData>();
  std::vector<double> fractions;
  for (const auto& quantile : asked.quantiles)
    fractions.push_back(asked.desc ? 1 - quantile.dbl : quantile.dbl);
  return fractions;
}

// DuckDB's own function gets the two values around each quantile, and so rounds as it always does.
Value quantiles_from(const Expression& aggregate, uint64_t count,
                     const std::function<Value(uint64_t)>& value_at) {
  if (count == 0) return Value(type_of(aggregate));
  const auto& asked =
      aggregate.Cast<BoundAggregateExpression>().bind_info->Cast<duckdb::QuantileBindData>();
  const auto call = copy_aggregate(aggregate);
  auto& between = call->bind_info->Cast<duckdb::QuantileBindData>();
  between.order = {0};
  const auto at = [&](uint64_t place) { return value_at(asked.desc ? count - 1 - place : place); };
  const bool gives_a_list = type_of(aggregate).id() == LogicalTypeId::LIST;
  duckdb::vector<Value> found;
  for (const auto& quantile : asked.quantiles) {
    const double place = static_cast<double>(count - 1) * quantile.dbl;
    const auto below = static_cast<uint64_t>(place);
    std::vector values = call->function.name == "quantile_disc"
                             ? std::vector{at(discrete_place(quantile, count))}
                             : std::vector{at(below), at(static_cast<uint64_t>(std::ceil(place)))};
    if (place == std::floor(place)) values.resize(1);  // 0 times infinity isn't 0
    const double share = place - static_cast<double>(below);
    between.quantiles = {duckdb::QuantileValue(Value::DOUBLE(share))};
    const Value own = aggregate_of(*call, values);
    found.push_back(gives_a_list ? duckdb::ListValue::GetChildren(own)[0] : own);
  }
  if (!gives_a_list) return found[0];
  return Value::LIST(duckdb::ListType::GetChildType(type_of(aggregate)), std::move(found));
}

}  // namespace scoter
