// Conditions that compare one expression with constants, and expressions that no row can upset.
#pragma once

#include "scoter/expression.hpp"

namespace scoter {

struct Node;

/// Holds if all of its comparisons do. An equality holds for any of its values, and the others
/// have one. No value is NULL.
struct ConstantTest {
  const Expression* subject;
  std::vector<std::pair<ExpressionType, std::vector<Value>>> comparisons;
};

/// Nothing for any other condition.
std::optional<ConstantTest> as_test(const Expression& condition);
/// Null unless it is a constant other than NULL.
const Value* constant_of(const Expression& expression);
/// `<`, `<=`, `>` or `>=`.
bool is_inequality(ExpressionType comparison);

/// Whether it is known to give no error, and the same value, for any row. Only then may a rule
/// compute it for more rows than DuckDB would, or for fewer.
bool never_fails(const Expression& expression);
/// The same for all that the node itself computes.
bool never_fails(const Node& node);

/// The column, if `expression` is the cast of a timestamp to its date.
std::optional<size_t> as_day_of_column(const Expression& expression);
/// Conditions on a column of timestamps that hold wherever `column::DATE comparison day` does, in
/// the connection's time zone. A source can search an index for these.
std::vector<Expr> day_bounds(ClientContext& context, const Types& types, size_t column,
                             ExpressionType comparison, const Value& day);

}  // namespace scoter
