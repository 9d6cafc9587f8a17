// What median, quantile_cont and quantile_disc need of their values.
#pragma once

#include "scoter/ranges.hpp"

namespace scoter {

/// Its result for `count` values. It asks for those within two places of each fraction, from 0.
Value quantiles_from(const Expression& aggregate, uint64_t count,
                     const std::function<Value(uint64_t)>& value_at);

}  // namespace scoter
