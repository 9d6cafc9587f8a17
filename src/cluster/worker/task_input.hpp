#pragma once

#include "cluster/protocol/worker.hpp"
#include "execution/exchange/source.hpp"

namespace scoter {

/// Gives the pages of locations that lie on one worker.
using Opener = std::function<std::unique_ptr<PageStream>(std::vector<Location>)>;

/// What a task reads for one Read node. The order and `open` must outlive it.
std::shared_ptr<Input> task_input(const Read& read, const TaskOrder& order, const Opener& open);

}  // namespace scoter
