// The scoter_* settings, and the snapshot that a query takes of them.
#pragma once

#include "cluster/discovery.hpp"

namespace scoter {

void register_settings(duckdb::DBConfig& config);

WorkerSpec configured_workers(ClientContext& context);

/// Leaves the worker count and the environment for when a query turns out to need them.
Snapshot take_snapshot(ClientContext& context);

}  // namespace scoter
