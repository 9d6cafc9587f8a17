#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Whether this is an EXPLAIN that only prints the plan, as text for people.
bool is_plain_explain(const LogicalOperator& op);

/// What EXPLAIN gives for a distributed plan.
OwnedOperator explain_as(duckdb::Binder& binder, const std::string& drawing);

/// DuckDB's own EXPLAIN, followed by a note.
OwnedOperator explain_with_note(duckdb::Binder& binder, OwnedOperator explain,
                                const std::string& note);

}  // namespace scoter
