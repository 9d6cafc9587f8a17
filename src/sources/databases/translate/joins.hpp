#pragma once

#include "scoter/plan.hpp"
#include "sources/databases/sql/select.hpp"

namespace scoter {

/// Sides that are both statements of one source.
Select join_selects(const Join& join, const Select& left, const Select& right, double right_rows);

}  // namespace scoter
