// How a task is told to read pages that an earlier query has left on workers.
#pragma once

#include "cluster/protocol/pages.hpp"
#include "execution/exchange/hash_share.hpp"

namespace scoter {

constexpr const char* kPersistedFormat = "persisted";

/// What all tasks need.
struct PersistedShape {
  std::string query;
  Types types;
  std::vector<Distribution::Holder> hash_keys;
  bool is_sorted = false;
};

struct PersistedSplit {
  IndexRange partitions;
  Directory directory;
  std::optional<HashShare> share;  // unless all of their rows are the task's
};

}  // namespace scoter
