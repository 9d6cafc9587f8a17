// Computes an aggregate in steps: a partial one for each partition, merges, and a final one.
#pragma once

#include "scoter/ranges.hpp"

namespace scoter {

/// Whether the operator is a partial or merge step.
bool gives_states(const Aggregate& aggregate);
/// Whether the operator is a merge or final step.
bool reads_states(const Aggregate& aggregate);

/// The columns in which the state of a mergeable aggregate passes from step to step.
Types state_types(const Expression& aggregate);

/// What DuckDB computes for this step, over the columns of the step's own input.
duckdb::vector<OwnedExpression> step_expressions(ClientContext& context, const Aggregate& step);

}  // namespace scoter
