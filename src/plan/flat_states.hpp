// Moves DuckDB's aggregate states between processes as bytes, so that DuckDB's own code merges and
// finishes them and the result is exactly its own. That needs a state without pointers.
//
// DuckDB's EXPORT_STATE can't do this: it isn't serializable, and refuses many of these aggregates.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

bool has_flat_state(const BoundAggregateExpression& aggregate);

/// The same aggregate, giving its state as a BLOB.
duckdb::unique_ptr<BoundAggregateExpression> export_state(
    const BoundAggregateExpression& aggregate);

/// An aggregate over exported `states`. It gives the result if `final`, else another state.
duckdb::unique_ptr<BoundAggregateExpression> merge_states(const BoundAggregateExpression& aggregate,
                                                          OwnedExpression states, bool final);

/// Makes the call read `states`, a BLOB, in place of its arguments and its FILTER.
void read_only_states(BoundAggregateExpression& merge, OwnedExpression states);

/// Gives each row's own state for a call of `export_state`, in a short form: its argument as it is.
/// False, and nothing done, if it has no such form.
bool write_rows_as_states(const BoundAggregateExpression& partial, Vector* arguments, idx_t count,
                          Vector& result);

}  // namespace scoter
