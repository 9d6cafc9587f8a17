#pragma once

#include "session/analysis/analysis.hpp"

namespace scoter {

/// Lines that say why more workers wouldn't make the query faster, and what would. Or none.
std::string bottleneck_of(const Stages& stages, const Analysis& analysis);

}  // namespace scoter
