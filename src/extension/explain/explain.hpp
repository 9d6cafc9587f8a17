#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Whether this is an EXPLAIN, with or without ANALYZE, that gives text for people.
bool explains_as_text(const LogicalOperator& op);
/// Whether it also only prints the plan.
bool is_plain_explain(const LogicalOperator& op);
/// Whether this is an EXPLAIN (FORMAT json) that only prints the plan.
bool explains_as_json(const LogicalOperator& op);

/// What EXPLAIN gives for a distributed plan.
OwnedOperator explain_as(duckdb::Binder& binder, const std::string& drawing);

/// DuckDB's own EXPLAIN, with a note at the end of its text.
OwnedOperator explain_with_note(duckdb::Binder& binder, OwnedOperator explain,
                                const std::string& note);

}  // namespace scoter
