#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// Draws each stage as a box, from the head down, for EXPLAIN.
std::string draw(const Stages& stages);

}  // namespace scoter
