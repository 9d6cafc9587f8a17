#pragma once

#include <duckdb/execution/operator/csv_scanner/csv_state_machine_cache.hpp>

#include "sources/files/read/byte_range.hpp"

namespace scoter {

/// Finds the ends of records from the middle of a CSV file, where a line break may lie in quotes.
/// Nothing is guessed. DuckDB's own state machine runs from every state that it can be in, and an
/// end counts once all runs agree. A run is given up if its record gets longer than DuckDB takes.
EndsRecord csv_record_ends(const duckdb::StateMachine& machine, uint64_t most_record_bytes);

}  // namespace scoter
