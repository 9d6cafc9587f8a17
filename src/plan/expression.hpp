// Expressions in a plan are DuckDB's, immutable, and name their input's columns by position.
#pragma once

#include "plan/duckdb.hpp"

namespace scoter {

using Expr = std::shared_ptr<const Expression>;
using Columns = std::vector<size_t>;

Expr share(OwnedExpression expression);

/// A reference to column `index` of an input with these `types`.
OwnedExpression reference(const Types& types, size_t index);
Expr column(const Types& types, size_t index);
Expr constant(Value value);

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

bool contains(const Columns& columns, size_t column);

/// Binds one of DuckDB's built-in functions.
OwnedExpression bind_scalar(ClientContext& context, const std::string& name,
                            duckdb::vector<OwnedExpression> arguments = {});
duckdb::unique_ptr<BoundAggregateExpression> bind_aggregate(ClientContext& context,
                                                            const std::string& name,
                                                            OwnedExpression argument);

duckdb::unique_ptr<BoundAggregateExpression> copy_aggregate(const Expression& aggregate);

}  // namespace scoter
