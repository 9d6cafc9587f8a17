// Rewrites a change to a lake's table, so that only the extension's bookkeeping needs the head.
//
//   Insert            Step: the extension takes the files
//     rows      =>      Copy to the table's folder
//                         rows
#pragma once

#include "plan/duckdb_plan.hpp"

namespace scoter {

/// Comes before any table of `scans` is made. The new plan also runs without workers, but only
/// once. Unless it `runs`, it is only for EXPLAIN.
void spread_lake_change(duckdb::Binder& binder, OwnedOperator& statement, bool runs);
/// The same for a new Iceberg table on a server, even without workers. The extension's own plan
/// makes a folder "data" in the working directory, which a server refuses.
void create_within_limits(duckdb::Binder& binder, OwnedOperator& statement, bool runs);

/// An extension that plans a change by itself must find its table's scan below it.
void keep_scans_of_changes(const LogicalOperator& statement, ScanVerdicts& scans);

}  // namespace scoter
