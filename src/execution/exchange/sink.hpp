#pragma once

#include "execution/exchange/partitioner.hpp"

namespace scoter {

/// The top of a task: writes the rows of `input` as pages, in order wherever DuckDB would keep it.
/// `finished` gets them once all are written, and never if the task fails.
OwnedOperator make_sink(OwnedOperator input, Output output, Packing packing,
                        std::function<void(TaskOutput)> finished);

}  // namespace scoter
