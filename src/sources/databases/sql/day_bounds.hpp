#pragma once

#include "scoter/expression.hpp"

namespace scoter {

/// The column, if `expression` is the cast of a timestamp to its date.
std::optional<size_t> as_day_of_column(const Expression& expression);

/// Conditions on a column of timestamps that hold wherever `column::DATE comparison day` does, in
/// the connection's time zone. A source can search an index for these.
std::vector<Expr> day_bounds(ClientContext& context, const Types& types, size_t column,
                             ExpressionType comparison, const Value& day);

}  // namespace scoter
