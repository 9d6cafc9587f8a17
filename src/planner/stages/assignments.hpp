// Shares a stage's shuffled inputs out among its tasks, by their true sizes.
#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// What each task of a finished stage wrote.
using Sizes = std::vector<std::span<const PartitionSize>>;
/// For each stage that this one reads through a shuffle.
using ShuffledSizes = std::map<size_t, Sizes>;

/// Gives all partitions to as few tasks as get `least_bytes` each. Gives whether that is fewer.
bool use_fewer_tasks(Stage& stage, const ShuffledSizes& inputs, uint64_t least_bytes);

/// Deals out a partition that is far larger than the others, and than `least_bytes`, where a join
/// or a partial sort can take it in pieces.
void split_skew(Stage& stage, const ShuffledSizes& inputs, uint64_t least_bytes);

/// Whether a fragment gives no rows and has no effect, if `is_empty` holds for those of its Read
/// and KeyFilter nodes that give none.
bool gives_nothing(const Node& node, const std::function<bool(const Node&)>& is_empty);

}  // namespace scoter
