#pragma once

#include "scoter/operators.hpp"

namespace scoter {

/// For each row, bytes that compare as its keys do. Those for the first few keys are their start.
Vector sort_keys_of(DataChunk& rows, std::span<const SortKey> keys);

}  // namespace scoter
