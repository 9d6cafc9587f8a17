#pragma once

#include "cluster/worker/spill_folder.hpp"
#include "plan/capabilities.hpp"
#include "scoter/worker.hpp"

namespace scoter {

/// The bytes of `options.memory_limit`, or DuckDB's default. Throws if it is no size.
uint64_t memory_limit_of(const WorkerOptions& options);

/// The part of a worker's memory limit that DuckDB may hand out. The rest is for what it doesn't
/// count: code, network buffers, open pages and the allocator's slack.
uint64_t memory_for_duckdb(uint64_t limit);

/// Opens the DuckDB that runs a worker's tasks, confined if the options say so.
/// It fills in `capabilities`, if that isn't null.
std::shared_ptr<duckdb::DuckDB> open_worker_database(const WorkerOptions& options,
                                                     std::shared_ptr<SpillFolder> spill_folder,
                                                     Capabilities* capabilities = nullptr);

}  // namespace scoter
