#pragma once

#include "execution/key_summary.hpp"
#include "scoter/operators.hpp"

namespace scoter {

/// `input`, whose column has this `type`, with the filter: inside it if it is a scan that takes
/// filters, and otherwise above it.
OwnedOperator lower_key_filter(OwnedOperator input, const KeyFilter& filter,
                               const LogicalType& type, const FilterKeys& keys);

}  // namespace scoter
