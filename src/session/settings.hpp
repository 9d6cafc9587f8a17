// The scoter_* settings, and the snapshot that a query takes of them.
#pragma once

#include "plan/features.hpp"
#include "scoter/rules.hpp"

namespace scoter {

struct WorkerSpec;

constexpr const char* kWorkers = "scoter_workers";
constexpr const char* kExplainRules = "scoter_explain_rules";

void register_settings(duckdb::DBConfig& config);

/// A query that `needs_partitions` gets a worker inside the head if it has no others.
WorkerSpec configured_workers(ClientContext& context, bool needs_partitions = false);

Features features_of(ClientContext& context);
std::string analyze_page(ClientContext& context);
bool explains_rules(ClientContext& context);
/// Leaves the worker count for when a query turns out to need workers.
Snapshot take_snapshot(ClientContext& context);

}  // namespace scoter
