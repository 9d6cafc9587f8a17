#include "planner/lift/value_count.hpp"

#include "plan/plain_keys.hpp"
#include "scoter/expression.hpp"

namespace scoter {
namespace {

using duckdb::BaseStatistics;
using duckdb::NumericStats;

BaseStatistics statistics_of(ClientContext& context, LogicalOperator& input,
                             const Expression& value);

duckdb::unique_ptr<BaseStatistics> of_column(ClientContext& context, LogicalOperator& op,
                                             ColumnBinding name) {
  if (op.type == LogicalOperatorType::LOGICAL_PROJECTION) {
    if (op.Cast<duckdb::LogicalProjection>().table_index != name.table_index) return nullptr;
    return statistics_of(context, *op.children[0], *op.expressions[name.column_index]).ToUnique();
  }
  if (op.type == LogicalOperatorType::LOGICAL_GET) {
    const auto& get = op.Cast<duckdb::LogicalGet>();
    if (get.table_index != name.table_index) return nullptr;
    const auto& column = get.GetColumnIds()[name.column_index];
    if (get.function.statistics_extended) {
      duckdb::TableFunctionGetStatisticsInput input(get.bind_data.get(), column);
      return get.function.statistics_extended(context, input);
    }
    return get.function.statistics
               ? get.function.statistics(context, get.bind_data.get(), column.GetPrimaryIndex())
               : nullptr;
  }
  for (const auto& child : op.children) {
    if (auto found = of_column(context, *child, name)) return found;
  }
  return nullptr;
}

BaseStatistics statistics_of(ClientContext& context, LogicalOperator& input,
                             const Expression& value) {
  duckdb::unique_ptr<BaseStatistics> known;
  if (value.type == ExpressionType::BOUND_COLUMN_REF) {
    known = of_column(context, input, value.Cast<duckdb::BoundColumnRefExpression>().binding);
  } else if (value.type == ExpressionType::VALUE_CONSTANT) {
    return BaseStatistics::FromConstant(value.Cast<duckdb::BoundConstantExpression>().value);
  } else if (value.type == ExpressionType::BOUND_FUNCTION) {
    auto own = value.Copy();  // which the function may rewrite
    auto& call = own->Cast<duckdb::BoundFunctionExpression>();
    duckdb::vector<BaseStatistics> arguments;
    for (const auto& child : call.children)
      arguments.push_back(statistics_of(context, input, *child));
    duckdb::FunctionStatisticsInput given(call, call.bind_info.get(), arguments, &own);
    if (call.function.statistics) known = call.function.statistics(context, given);
  }
  return known ? known->Copy() : BaseStatistics::CreateUnknown(type_of(value));
}

}  // namespace

std::optional<double> most_values(ClientContext& context, LogicalOperator& op, size_t column) {
  const LogicalType& type = op.types[column];
  if (type.id() == LogicalTypeId::BOOLEAN) return 2;
  if (type.id() == LogicalTypeId::ENUM) return static_cast<double>(duckdb::EnumType::GetSize(type));
  const auto known =
      is_integer_key(type) ? of_column(context, op, op.GetColumnBindings()[column]) : nullptr;
  if (!known || known->GetType() != type || !NumericStats::HasMinMax(*known)) return std::nullopt;
  return IntegerRange{integer_of(NumericStats::Min(*known)), integer_of(NumericStats::Max(*known))}
      .size();
}

}  // namespace scoter
