// Conditions in a form that lets a source use its indexes. An exact one often wraps its column, so
// a looser one on the stored column goes beside it. These throw Unpushable.
#pragma once

#include "sources/databases/sql/select.hpp"

namespace scoter {

/// A condition on the stored column that keeps at least the rows with `term comparison value`.
/// With an equality there may be several values.
std::optional<std::string> search(const Select& select, const Term& term, ExpressionType comparison,
                                  const std::vector<Sql>& values);
/// Adds a condition to the WHERE of a filterable `select`.
void add_condition(Select& select, const Expression& condition);
/// The same for a comparison with constants.
void add_comparison(Select& select, const Term& term, ExpressionType comparison,
                    const std::vector<Value>& values);

}  // namespace scoter
