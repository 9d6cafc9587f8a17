#include "scoter/expression.hpp"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>

namespace scoter {

using duckdb::BoundReferenceExpression;
using duckdb::ExpressionIterator;

Expr share(OwnedExpression expression) { return Expr(expression.release()); }

OwnedExpression reference(const Types& types, size_t index) {
  return make_uniq<BoundReferenceExpression>(types[index], index);
}

Expr column(const Types& types, size_t index) { return share(reference(types, index)); }

Expr constant(Value value) {
  return std::make_shared<duckdb::BoundConstantExpression>(std::move(value));
}

std::optional<size_t> as_column(const Expression& expression) {
  if (expression.type != ExpressionType::BOUND_REF) return std::nullopt;
  return expression.Cast<BoundReferenceExpression>().index;
}

void collect_columns(const Expression& expression, std::set<size_t>& used) {
  ExpressionIterator::VisitExpression<BoundReferenceExpression>(
      expression, [&](const auto& column) { used.insert(column.index); });
}

OwnedExpression replace_columns(
    const Expression& expression,
    const std::function<OwnedExpression(const BoundReferenceExpression&)>& replace) {
  auto copy = expression.Copy();
  ExpressionIterator::VisitExpressionMutable<BoundReferenceExpression>(
      copy, [&](auto& column, OwnedExpression& owner) { owner = replace(column); });
  return copy;
}

Columns column_range(size_t first, size_t count) {
  Columns columns(count);
  std::iota(columns.begin(), columns.end(), first);
  return columns;
}

bool contains(const Columns& columns, size_t column) {
  return std::ranges::find(columns, column) != columns.end();
}

OwnedExpression bind_scalar(ClientContext& context, const std::string& name,
                            duckdb::vector<OwnedExpression> arguments) {
  auto& entry = duckdb::Catalog::GetEntry<duckdb::ScalarFunctionCatalogEntry>(
      context, SYSTEM_CATALOG, DEFAULT_SCHEMA, name);
  duckdb::ErrorData error;
  auto bound =
      duckdb::FunctionBinder(context).BindScalarFunction(entry, std::move(arguments), error);
  if (!bound) error.Throw();
  return bound;
}

duckdb::unique_ptr<BoundAggregateExpression> bind_aggregate(ClientContext& context,
                                                            const std::string& name,
                                                            OwnedExpression argument) {
  auto& entry = duckdb::Catalog::GetEntry<duckdb::AggregateFunctionCatalogEntry>(
      context, SYSTEM_CATALOG, DEFAULT_SCHEMA, name);
  auto function = entry.functions.GetFunctionByArguments(context, {type_of(*argument)});
  duckdb::vector<OwnedExpression> arguments;
  arguments.push_back(std::move(argument));
  return duckdb::FunctionBinder(context).BindAggregateFunction(function, std::move(arguments));
}

duckdb::unique_ptr<BoundAggregateExpression> copy_aggregate(const Expression& aggregate) {
  return duckdb::unique_ptr_cast<Expression, BoundAggregateExpression>(aggregate.Copy());
}

}  // namespace scoter
