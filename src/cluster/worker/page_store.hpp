#pragma once

#include "cluster/protocol/worker.hpp"
#include "cluster/worker/admission.hpp"

namespace scoter {

/// The pages of one query on a worker, and what else the worker keeps for as long as that lasts.
class PageStore {
 public:
  void put(const PartitionKey& key, std::shared_ptr<const Partition> partition) {
    const std::scoped_lock lock(mutex_);
    partitions_[key] = std::move(partition);
  }

  std::shared_ptr<const Partition> get(const PartitionKey& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = partitions_.find(key);
    return found == partitions_.end() ? nullptr : found->second;
  }

  void remove(const AttemptId& writer) {
    const std::scoped_lock lock(mutex_);
    partitions_.erase(partitions_.lower_bound({writer, 0}),
                      partitions_.upper_bound({writer, SIZE_MAX}));
  }

  uint64_t bytes() {
    const std::scoped_lock lock(mutex_);
    uint64_t total = 0;
    for (const auto& [key, partition] : partitions_) total += partition->bytes();
    return total;
  }

  Admission::Account account;
  std::atomic<uint64_t> attempts = 0;

 private:
  std::mutex mutex_;
  std::map<PartitionKey, std::shared_ptr<const Partition>> partitions_;
};

}  // namespace scoter
