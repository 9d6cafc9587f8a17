// Approximate aggregates in steps. Their states hold pointers, so each has a form in bytes. A
// merged sketch is as close as DuckDB's own, but needn't give the very same value.
#pragma once

#include "scoter/ranges.hpp"

namespace scoter {

/// The same aggregate, giving its sketch as a BLOB.
duckdb::unique_ptr<BoundAggregateExpression> export_sketch(
    const BoundAggregateExpression& aggregate);

/// An aggregate over exported `sketches`. It gives the result if `final`, else another sketch.
duckdb::unique_ptr<BoundAggregateExpression> merge_exported_sketches(
    const BoundAggregateExpression& aggregate, OwnedExpression sketches, bool final);

}  // namespace scoter
