// What the rules of this folder share.
#pragma once

#include "planner/rules/built_in.hpp"
#include "planner/rules/ranges/building.hpp"
#include "scoter/ranges.hpp"

namespace scoter {

/// Ranges cost two stages more or four, which pays from so many of the least tasks on.
constexpr size_t kLeastRangedTasks = 8;

/// Whether it fills those. A minimum of 0 asks for all workers, and counts as the usual one here.
bool is_large_in_any_case(const Node& input, const Snapshot& snapshot);

/// Whether an operator by keys should be ready for one of them to have much of this input.
bool may_be_lopsided(const Node& input, const Snapshot& snapshot);

/// `input`, kept for readers that take its rows wherever they lie. With `keys`, an IfLopsided must
/// stand above those readers.
Plan scratch(Plan input, Columns keys = {});

/// Appends the two columns of `ranges`, and brings each range to a task, in order.
Plan in_ranges(const AssignRanges& ranges, Plan kept, Tasks tasks = {});

}  // namespace scoter
