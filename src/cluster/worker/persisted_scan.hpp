#pragma once

#include "cluster/protocol/fetching.hpp"
#include "scoter/table.hpp"

namespace scoter {

/// One task's share of a persisted frame, which it fetches as it does its inputs.
std::shared_ptr<const Table> decode_persisted_split(std::string_view shared, std::string_view split,
                                                    const Fetching& fetching, uint64_t ahead_bytes);

}  // namespace scoter
