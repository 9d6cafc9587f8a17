#pragma once

#include "session/connection_state.hpp"

namespace scoter {

/// The plan that DuckDB runs in place of `original`: all stages on the head, with stage 0 on top.
OwnedOperator lower_head_stages(OwnedOperator original, duckdb::Binder& binder,
                                const Registry& registry, const std::shared_ptr<HeadQuery>& query);

}  // namespace scoter
