#pragma once

#include "cluster/protocol/fetching.hpp"
#include "cluster/worker/held_stage.hpp"
#include "execution/exchange/source.hpp"

namespace scoter {

/// What one attempt takes from earlier stages. All that it is given must outlive it.
class TaskInputs {
 public:
  TaskInputs(duckdb::DatabaseInstance& database, HeldStage& stage, const TaskOrder& order,
             const Fetching& fetching);

  /// These three throw if the order lacks them.
  std::shared_ptr<Input> rows_for(const Read& read);
  const FilterKeys& keys_for(const KeyFilter& filter);
  /// None, if the broadcast's rows may end early, or are too many to be kept twice.
  const FilterKeys& broadcast_keys(const Read& broadcast, size_t column);

  /// The output of a relay's task: its input again, with a Bloom filter in place of hashes.
  TaskOutput relayed();

  /// Of the pages that the task has been given.
  uint64_t bytes() const { return bytes_; }

 private:
  class Together;
  class OneByOne;

  const Directory& directory_of(const TaskInput& input) const;
  std::unique_ptr<PageStream> counted(std::unique_ptr<PageStream> pages);
  std::unique_ptr<PageStream> all_pages(const TaskInput& input);
  std::unique_ptr<PageStream> kept_pages(const TaskInput& input);
  TaskOutput copy_of(const TaskInput& input);
  BloomFilter bloom_filter_of(const TaskInput& input);
  const KeySummary& summary_of(Broadcast from) const;

  duckdb::DatabaseInstance& database_;
  HeldStage& held_;
  const StageOrder& stage_;
  const TaskOrder& order_;
  const Fetching& fetching_;
  uint64_t ahead_bytes_;
  std::atomic<uint64_t> bytes_ = 0;
  std::map<Broadcast, const FilterKeys*> looked_at_;  // with the key
  std::set<size_t> kept_;                             // the stages of those
};

/// What one input may fetch ahead, which no limit counts. It holds up to twice that.
uint64_t ahead_bytes_for(duckdb::DatabaseInstance& database);

/// Throws if the order has none.
const TaskInput& input_for(const Read& read, const TaskOrder& order);

}  // namespace scoter
