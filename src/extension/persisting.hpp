// What planning does for a frame that is being persisted, and for a query that reads one.
#pragma once

#include "cluster/head/persisted.hpp"
#include "plan/duckdb_plan.hpp"
#include "scoter/rules.hpp"

namespace scoter {

/// Stages of which the last leaves its rows on workers.
struct Persisting {
  Stages stages;
  Persisted::Layout layout;
};

/// The rows of a placed plan, without the gather that only brings them to the head.
Plan before_delivery(const Plan& placed);

/// Nothing if the rows come together on the head in any case.
std::optional<Persisting> cut_to_persist(const Plan& placed, const Snapshot& snapshot);

/// Whether it scans the rows of a frame, on the head or on workers, in place of the frame's plan.
bool reads_stored_rows(const LogicalOperator& query);

/// The scans of persisted frames. `snapshot` must be complete by the time that their tables are
/// made.
ScanVerdicts examine_persisted(LogicalOperator& query, const Snapshot& snapshot);

}  // namespace scoter
