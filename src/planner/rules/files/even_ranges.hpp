// Ranges of a key that give tasks equal shares of a table.
#pragma once

#include "scoter/table.hpp"

namespace scoter {

/// The bounds of `ranges` ranges with about equal bytes.
std::vector<Value> even_bounds(const Extents& extents, size_t ranges);

/// Whether tasks that read `ranges` ranges would each read little more than an equal share. They
/// may read so many bytes of a larger table too.
bool is_even(const Extents& extents, const std::vector<Value>& bounds, size_t ranges,
             uint64_t bytes_beside);

}  // namespace scoter
