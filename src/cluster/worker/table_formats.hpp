// How a worker makes the tables of a task.
#pragma once

#include "cluster/protocol/fetching.hpp"
#include "plan/wire.hpp"
#include "plugins/registry.hpp"

namespace scoter {

void add_built_in_formats(Registry& registry);

/// The registry's formats, and the two that need more than their bytes. All must outlive it.
FindDecoder decoders_for_task(const Registry& registry, const Fetching& fetching,
                              ClientContext& context);

}  // namespace scoter
