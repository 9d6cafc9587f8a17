// DuckDB's own flag is missing on many functions that fail, and set on all arithmetic.
#include "plan/never_fails.hpp"

#include <duckdb/common/types/decimal.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/planner/filter/expression_filter.hpp>

#include "plan/recoding.hpp"
#include "scoter/plan.hpp"

namespace scoter {
namespace {

using Class = duckdb::ExpressionClass;

constexpr std::array kHarmless = std::to_array<std::string_view>(
    {"~~", "!~~", "contains", "prefix", "suffix", "lower", "upper", "year", "month", "day"});

// The most digits that a value of an exact type has before the point.
std::optional<int> digits_of(const LogicalType& type) {
  uint8_t width = 0;
  uint8_t scale = 0;
  if (type.IsFloating() || !type.IsNumeric() || !type.GetDecimalProperties(width, scale))
    return std::nullopt;
  // DuckDB counts one too few for the widest integers.
  return width - scale + (type.IsIntegral() && width >= duckdb::Decimal::MAX_WIDTH_DECIMAL ? 1 : 0);
}

// Nothing unless it is exact arithmetic that can't overflow.
std::optional<int> digits_in(const Expression& value);

std::optional<int> digits_of_call(const duckdb::BoundFunctionExpression& call) {
  const std::string& name = call.function.name;
  if (call.children.size() != 2 || (name != "+" && name != "-" && name != "*")) return std::nullopt;
  const auto left = digits_in(*call.children[0]);
  const auto right = digits_in(*call.children[1]);
  if (!left || !right) return std::nullopt;
  return name == "*" ? *left + *right : std::max(*left, *right) + 1;
}

std::optional<int> digits_in(const Expression& value) {
  const LogicalType& type = type_of(value);
  std::optional<int> digits;
  if (value.GetExpressionClass() == Class::BOUND_CAST) {
    const Expression& from = *value.Cast<duckdb::BoundCastExpression>().child;
    digits = digits_in(from);
    const auto scale = [](const LogicalType& own) {
      return own.id() == LogicalTypeId::DECIMAL ? duckdb::DecimalType::GetScale(own) : 0;
    };
    if (digits && scale(type) < scale(type_of(from))) ++*digits;  // it may round up
  } else if (value.GetExpressionClass() == Class::BOUND_FUNCTION && !as_recode(value)) {
    digits = digits_of_call(value.Cast<duckdb::BoundFunctionExpression>());
  } else if (const Value* known = digits_of(type) ? constant_of(value) : nullptr) {
    const std::string text = known->ToString();
    return static_cast<int>(std::min(text.find('.'), text.size()));
  } else {
    return never_fails(value) ? digits_of(type) : std::nullopt;
  }
  // An integer hasn't room for all numbers of its length.
  const int room = digits_of(type).value_or(0) - (type.IsIntegral() ? 1 : 0);
  return digits && digits_of(type) && !type.IsUnsigned() && *digits <= room ? digits : std::nullopt;
}

bool no_part_fails(const Expression& expression) {
  bool holds = true;
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const Expression& part) { holds &= never_fails(part); });
  return holds;
}

bool call_never_fails(const duckdb::BoundFunctionExpression& call) {
  if (const auto step = as_recode(call)) return takes_any_value({*step}) && no_part_fails(call);
  const std::string& name = call.function.name;
  const bool is_arithmetic = name == "+" || name == "-" || name == "*" || name == "/";
  const bool is_harmless =
      is_arithmetic ? type_of(call).id() == LogicalTypeId::DOUBLE
                    : std::ranges::count(kHarmless, name) > 0 &&
                          type_of(*call.children.at(0)).id() != LogicalTypeId::TIMESTAMP_TZ;
  return (is_harmless && !call.IsVolatile() && no_part_fails(call)) || digits_in(call);
}

bool filter_may_fail(const duckdb::TableFilter& filter) {
  if (filter.filter_type == duckdb::TableFilterType::CONJUNCTION_AND) {
    return std::ranges::any_of(filter.Cast<duckdb::ConjunctionAndFilter>().child_filters,
                               [](const auto& part) { return filter_may_fail(*part); });
  }
  if (filter.filter_type != duckdb::TableFilterType::EXPRESSION_FILTER) return false;
  const Expression& condition = *filter.Cast<duckdb::ExpressionFilter>().expr;
  return condition.CanThrow() && !never_fails(condition);
}

}  // namespace

bool may_fail(const duckdb::TableFilterSet& filters) {
  return std::ranges::any_of(filters.filters,
                             [](const auto& own) { return filter_may_fail(*own.second); });
}

bool never_fails(const Node& node) {
  const auto* join = node.as<Join>();
  return !node.on_head() && (!join || join->type != JoinType::SINGLE) &&
         std::ranges::all_of(expressions_of(node.op),
                             [](const Expr& own) { return never_fails(*own); });
}

bool never_fails(const Expression& expression) {
  switch (expression.GetExpressionClass()) {
    case Class::BOUND_REF:
    case Class::BOUND_CONSTANT:
      return true;
    case Class::BOUND_COMPARISON:
    case Class::BOUND_BETWEEN:
    case Class::BOUND_CONJUNCTION:
    case Class::BOUND_CASE:
    case Class::BOUND_OPERATOR:
      return no_part_fails(expression);
    case Class::BOUND_CAST: {
      const Expression& from = *expression.Cast<duckdb::BoundCastExpression>().child;
      return (type_of(expression).id() == LogicalTypeId::DOUBLE && type_of(from).IsNumeric() &&
              never_fails(from)) ||
             digits_in(expression);
    }
    case Class::BOUND_FUNCTION:
      return call_never_fails(expression.Cast<duckdb::BoundFunctionExpression>());
    case Class::BOUND_AGGREGATE: {
      // No table is long enough for a sum of narrower numbers to overflow.
      const auto& call = expression.Cast<BoundAggregateExpression>();
      const auto is_widest = [](const auto& argument) {
        return type_of(*argument).InternalType() == duckdb::PhysicalType::INT128 &&
               digits_in(*argument).value_or(INT_MAX) > duckdb::Decimal::MAX_WIDTH_INT64;
      };
      constexpr std::array kPlain{"count", "count_star",      "min", "max",
                                  "sum",   "sum_no_overflow", "avg"};
      return std::ranges::count(kPlain, call.function.name) > 0 && no_part_fails(call) &&
             std::ranges::none_of(call.children, [&](const auto& argument) {
               return is_widest(argument) ||
                      (call.function.name == "avg" && !type_of(*argument).IsNumeric());
             });
    }
    default:
      return false;
  }
}

}  // namespace scoter
