// DuckDB's expressions over a statement's columns, in the source's SQL. These throw Unpushable.
#pragma once

#include "sources/databases/sql/select.hpp"

namespace scoter {

Term constant_term(const Select& select, const Value& value);
Term translate(const Expression& expression, const Select& select);
Term translate_aggregate(const BoundAggregateExpression& aggregate, const Select& select);
/// The SQL for a comparison of two terms.
std::string compare(const Select& select, ExpressionType comparison, const Term& left,
                    const Term& right);
/// The SQL for `term IN (values)`.
std::string is_among(const Select& select, const Term& term, const std::vector<Value>& values);

}  // namespace scoter
