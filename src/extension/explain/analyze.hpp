#pragma once

#include "session/connection_state.hpp"

namespace scoter {

/// Whether this is an EXPLAIN ANALYZE for people: as text or as HTML.
bool is_analysis(const LogicalOperator& op);

/// Makes it describe all stages of `query`, in place of the head's own operators only.
OwnedOperator analyze_stages(duckdb::Binder& binder, OwnedOperator explain,
                             std::shared_ptr<HeadQuery> query);

}  // namespace scoter
