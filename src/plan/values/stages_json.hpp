#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// What EXPLAIN draws, as JSON. Like DuckDB's own, it is a list of trees with names and children.
std::string stages_as_json(const Stages& stages);

}  // namespace scoter
