#pragma once

#include "session/connection_state.hpp"

namespace scoter {

/// The plan that DuckDB runs in place of `original`: all stages on the head, with stage 0 on top.
/// Its operators keep `held`, and so let go of that before the transaction ends.
OwnedOperator lower_head_stages(OwnedOperator original, duckdb::Binder& binder,
                                const Registry& registry, const std::shared_ptr<HeadQuery>& query,
                                std::vector<std::shared_ptr<void>> held);

}  // namespace scoter
