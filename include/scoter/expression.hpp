// Expressions in a plan are DuckDB's, immutable, and name their input's columns by position.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// An expression that plans may share.
using Expr = std::shared_ptr<const Expression>;
/// Positions of columns.
using Columns = std::vector<size_t>;

/// The type of its values. DuckDB's next major version hides the field.
inline const LogicalType& type_of(const Expression& expression) { return expression.return_type; }

/// Freezes an expression, to put it into a plan.
Expr share(OwnedExpression expression);
/// Column `index` of an input with these `types`, as a part for a larger expression.
OwnedExpression reference(const Types& types, size_t index);
/// The same, as an expression of its own.
Expr column(const Types& types, size_t index);
/// An expression that always gives `value`.
Expr constant(Value value);
/// A call of one of DuckDB's built-in functions.
OwnedExpression bind_scalar(ClientContext& context, const std::string& name,
                            duckdb::vector<OwnedExpression> arguments = {});
/// A call of one of DuckDB's built-in aggregates.
duckdb::unique_ptr<BoundAggregateExpression> bind_aggregate(ClientContext& context,
                                                            const std::string& name,
                                                            OwnedExpression argument);
/// A copy of an aggregate call that can be changed.
duckdb::unique_ptr<BoundAggregateExpression> copy_aggregate(const Expression& aggregate);

/// The position that `expression` names, if it is nothing but a column.
std::optional<size_t> as_column(const Expression& expression);
/// Adds the positions that `expression` reads to `used`.
void collect_columns(const Expression& expression, std::set<size_t>& used);
/// A copy of `expression` in which each column is what `replace` makes of it.
OwnedExpression replace_columns(
    const Expression& expression,
    const std::function<OwnedExpression(const duckdb::BoundReferenceExpression&)>& replace);

/// The `count` positions from `first` on.
Columns column_range(size_t first, size_t count);
/// Whether `column` is among `columns`.
bool contains(const Columns& columns, size_t column);

}  // namespace scoter
