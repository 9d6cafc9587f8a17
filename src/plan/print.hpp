#pragma once

#include "plan/describe.hpp"
#include "plan/stages.hpp"

namespace scoter {

/// "3 tasks", or "head".
std::string place_of(const Stage& stage);

/// The line of a Read, from the names of the columns of the stage that it reads.
Line line_of_read(const Read& read, const Stages& stages, const Names& names);
/// Whether EXPLAIN leaves the node out.
bool is_hidden_in_explain(const Node& node);

/// Draws each stage as a box, from the head down, for EXPLAIN.
std::string draw(const Stages& stages);

/// Draws a plan that isn't cut yet, as one box with a title.
std::string draw(const std::string& title, const Plan& plan);
/// One short line for each stage, which fits into DuckDB's own drawings.
std::string summarize(const Stages& stages);

}  // namespace scoter
