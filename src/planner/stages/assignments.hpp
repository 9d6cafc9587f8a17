// Shares a stage's shuffled inputs out among its tasks, by their true sizes.
#pragma once

#include "plan/stages.hpp"

namespace scoter {

/// What a finished stage wrote. Tasks name only their heavy partitions, and the rest count as even,
/// so that nothing here grows with tasks times partitions.
class OutputSizes {
 public:
  explicit OutputSizes(size_t partitions) : partitions_(partitions) {}

  /// Takes the next task.
  void add(Size all, std::span<const HeavyPartition> heavy);

  size_t tasks() const { return before_.size() - 1; }
  Size total() const { return before_.back(); }
  Size of_tasks(IndexRange tasks) const;
  /// An estimate, which has no rows only if the slice has none.
  Size of(const Slice& slice) const;
  std::vector<size_t> heavy_partitions() const;

 private:
  size_t partitions_;
  std::vector<Size> before_{Size()};                  // each task, and then the total
  std::vector<Size> even_before_{Size()};             // the same, as if no partition were heavy
  std::map<std::pair<size_t, size_t>, Size> excess_;  // by partition and task
};

/// For each stage that this one reads through a shuffle.
using ShuffledSizes = std::map<size_t, const OutputSizes*>;

/// Whether one task of a stage may do the work of several, and the bytes of its inputs tell that
/// work.
bool may_use_fewer_tasks(const Stage& stage, const Stages& stages);

/// Gives all partitions of such a stage to about `wanted` tasks, where that is fewer.
/// Gives how many tasks have any: the first ones.
size_t use_fewer_tasks(Stage& stage, size_t wanted);

/// Deals out a partition that is far larger than the others, and than `least_bytes`, where a join
/// or a partial sort can take it in pieces. Gives whether it did.
bool split_skew(Stage& stage, const ShuffledSizes& inputs, uint64_t least_bytes);

/// Whether a fragment gives no rows and has no effect, if `is_empty` holds for those of its Read
/// and KeyFilter nodes that give none.
bool gives_nothing(const Node& node, const std::function<bool(const Node&)>& is_empty);

}  // namespace scoter
