// Guesses at how many groups some columns make, from what the tables below them tell.
#pragma once

#include "scoter/plan.hpp"

namespace scoter {

/// The columns of one table make at most as many as it has rows. It errs on the high side, and may
/// exceed the node's rows.
double likely_groups(const Node& node, const Columns& columns);

/// DuckDB takes each filter to keep a fifth, and each join to keep only as much again. So this lies
/// halfway, by ratio, between that guess and one that all rows of the largest table stay.
double likely_rows(const Node& node);

/// Whether values that compare as equal are the same, so that any of them can stand for a group.
bool has_plain_equality(const LogicalType& type);

}  // namespace scoter
