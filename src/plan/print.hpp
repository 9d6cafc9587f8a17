#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// Draws each stage as a box, from the head down, for EXPLAIN.
std::string draw(const Stages& stages);

/// One short line for each stage, which fits into DuckDB's own drawings.
std::string summarize(const Stages& stages);

}  // namespace scoter
