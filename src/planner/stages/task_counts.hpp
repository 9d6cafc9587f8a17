// How many tasks each stage gets.
#pragma once

#include "scoter/rules.hpp"

namespace scoter {

/// Scanning 4 MB takes about as long as sending a task and fetching its rows.
constexpr int64_t kUsualMinTaskBytes = int64_t{4} << 20U;

/// The size of a cluster, in shares. Its smallest worker has one, and one of twice the threads two.
class Capacity {
 public:
  explicit Capacity(std::span<const size_t> worker_threads);

  size_t shares() const { return shares_; }
  size_t shares_of(size_t threads) const;

  /// The tasks for so many bytes, if none should get less than `least`. Far more than that makes
  /// several for each share, so that a fast worker can take those of a slow one.
  size_t tasks_for(uint64_t bytes, uint64_t least) const;

 private:
  size_t threads_of_a_share_;
  size_t shares_ = 0;
};

/// The value for Snapshot::planned_tasks, and the tasks of any scan of so many bytes.
size_t tasks_for_scan(uint64_t bytes, const Snapshot& snapshot);

/// Whether a stage ends above this node.
bool is_boundary(const Node& node);

/// The nodes of the stage that begins at `top`, with the boundaries at its bottom.
std::vector<const Node*> nodes_of_stage(const Node& top);

/// What the exchanges inside a stage, and the one `above` it, agree on. Throws if they don't.
std::optional<size_t> pinned_count(const Node& top, const Snapshot& snapshot,
                                   const Node* above = nullptr);

/// The pins of the exchanges inside a stage, and of the one `above` it.
struct Pin {
  size_t tasks = 0;
  const Node* node = nullptr;
  bool is_above = false;  // whether the exchange is

  const Exchange& exchange() const { return *node->as<Exchange>(); }
};
std::vector<Pin> pins_of(const Node& top, const Snapshot& snapshot, const Node* above);

/// The count that a user has asked for, of a table that is all that the stage shares out.
std::optional<size_t> count_of_table(const Node& top);

/// A `streamed` stage is one that the head reads as it goes.
size_t count_tasks(const Node& top, const Snapshot& snapshot, const Node* above = nullptr,
                   bool streamed = false);

}  // namespace scoter
