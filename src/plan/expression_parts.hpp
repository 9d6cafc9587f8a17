#pragma once

#include "scoter/expression.hpp"

namespace scoter {

/// An expression's children, and the body of its lambda, which DuckDB doesn't count as one.
std::vector<const Expression*> parts_of(const Expression& expression);

}  // namespace scoter
