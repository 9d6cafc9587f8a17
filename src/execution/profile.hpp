#pragma once

#include "cluster/protocol/worker.hpp"

namespace scoter {

/// Makes a connection measure its operators, without printing anything.
void start_profiling(ClientContext& context);

/// Those of its running or last query, from the top down.
std::vector<OperatorProfile> profile_of(ClientContext& context);

}  // namespace scoter
