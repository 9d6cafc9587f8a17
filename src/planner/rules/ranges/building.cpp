#include "planner/rules/ranges/building.hpp"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/function/aggregate/distributive_functions.hpp>

namespace scoter {

Projection::Projection(Plan input, const Columns& first) : input_(std::move(input)) {
  for (const size_t own : first) project_.expressions.push_back(column(input_->types, own));
}

size_t Projection::add(OwnedExpression value) {
  auto& all = project_.expressions;
  const auto same = std::ranges::find_if(
      all, [&](const Expr& other) { return !value->IsVolatile() && value->Equals(*other); });
  const auto place = static_cast<size_t>(same - all.begin());
  if (same == all.end()) all.push_back(share(std::move(value)));
  return place;
}

Plan Projection::finish() const {
  Columns picked;
  for (const Expr& own : project_.expressions) {
    const auto source = as_column(*own);
    if (!source) return make_node(project_, {input_});
    picked.push_back(*source);
  }
  return select(input_, picked);
}

Plan filtered(const Plan& input, OwnedExpression condition, double rows) {
  return make_node(Filter{{share(std::move(condition))}}, {input}, rows);
}

OwnedExpression number(int64_t value) { return literal(Value::BIGINT(value)); }

OwnedExpression compare(OwnedExpression left, ExpressionType how, OwnedExpression right) {
  return make_uniq<duckdb::BoundComparisonExpression>(how, std::move(left), std::move(right));
}

OwnedExpression join_by(ExpressionType conjunction, OwnedExpression left, OwnedExpression right) {
  if (!left) return right;
  return make_uniq<duckdb::BoundConjunctionExpression>(conjunction, std::move(left),
                                                       std::move(right));
}

OwnedExpression is_set(OwnedExpression value) {
  auto test = make_uniq<duckdb::BoundOperatorExpression>(ExpressionType::OPERATOR_IS_NOT_NULL,
                                                         LogicalTypeId::BOOLEAN);
  test->children.push_back(std::move(value));
  return test;
}

OwnedExpression call(const Snapshot& snapshot, const std::string& name, OwnedExpression left,
                     OwnedExpression right) {
  duckdb::vector<OwnedExpression> arguments;
  arguments.push_back(std::move(left));
  arguments.push_back(std::move(right));
  return bind_scalar(*snapshot.context, name, std::move(arguments));
}

OwnedExpression called(std::string name, OwnedExpression value) {
  value->alias = std::move(name);
  return value;
}

OwnedExpression literal(Value value) {
  return make_uniq<duckdb::BoundConstantExpression>(std::move(value));
}

OwnedExpression cast(const Snapshot& snapshot, OwnedExpression value, const LogicalType& type) {
  return duckdb::BoundCastExpression::AddCastToType(*snapshot.context, std::move(value), type);
}

OwnedExpression or_null(OwnedExpression value, OwnedExpression condition) {
  auto null = literal(Value(type_of(*value)));
  return make_uniq<duckdb::BoundCaseExpression>(std::move(condition), std::move(value),
                                                std::move(null));
}

duckdb::BoundOrderByNode ascending(OwnedExpression key) {
  return {duckdb::OrderType::ASCENDING, duckdb::OrderByNullType::NULLS_LAST, std::move(key)};
}

Expr count_of_rows() {
  return std::make_shared<BoundAggregateExpression>(duckdb::CountStarFun::GetFunction(),
                                                    duckdb::vector<OwnedExpression>(), nullptr,
                                                    nullptr, duckdb::AggregateType::NON_DISTINCT);
}

Expr aggregate_call(const Snapshot& snapshot, const std::string& name, OwnedExpression first,
                    OwnedExpression second) {
  ClientContext& context = *snapshot.context;
  auto function =
      duckdb::Catalog::GetEntry<duckdb::AggregateFunctionCatalogEntry>(context, SYSTEM_CATALOG,
                                                                       DEFAULT_SCHEMA, name)
          .functions.GetFunctionByArguments(context, {type_of(*first), type_of(*second)});
  duckdb::vector<OwnedExpression> arguments;
  arguments.push_back(std::move(first));
  arguments.push_back(std::move(second));
  return share(duckdb::FunctionBinder(context).BindAggregateFunction(std::move(function),
                                                                     std::move(arguments)));
}

}  // namespace scoter
