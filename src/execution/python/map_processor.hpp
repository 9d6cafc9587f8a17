// The operator behind a frame's `map_batches` and `map_groups`.
#pragma once

#include "execution/python/code.hpp"
#include "scoter/custom_operators.hpp"

namespace scoter {

/// The arguments of its Custom node. The node's input has these columns, and then any groups' keys.
struct Mapping {
  Code code;
  duckdb::vector<std::string> columns;
  uint64_t batch_rows = 0;  // or 0 to go by bytes too
};

std::unique_ptr<Processor> python_processor(const Custom& custom, const Types& input);

}  // namespace scoter
