#pragma once

#include "cluster/protocol/orders.hpp"
#include "execution/exchange/task_output.hpp"
#include "execution/lower/kept_joins.hpp"

namespace scoter {

/// A value that the first task to need it makes. If that one fails, the next one tries.
template <class T>
class MadeOnce {
 public:
  const T& get(const std::function<T()>& make) {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  std::mutex mutex_;
  std::optional<T> value_;
};

/// What a worker keeps for all its tasks of one stage. Any thread may use it.
class HeldStage {
 public:
  explicit HeldStage(Bytes encoded) : encoded_(std::move(encoded)) {}

  /// Throws if it is damaged.
  const StageOrder& order();

  MadeOnce<std::shared_ptr<const TaskOutput>>& rows_of(Broadcast from) {
    const std::scoped_lock lock(mutex_);
    return rows_[from];
  }
  MadeOnce<FilterKeys>& keys_of(Broadcast from) {
    const std::scoped_lock lock(mutex_);
    return keys_[from];
  }
  MadeOnce<FilterKeys>& keys_in_rows_of(Broadcast from) {
    const std::scoped_lock lock(mutex_);
    return keys_in_rows_[from];
  }
  KeptJoins& joins() { return joins_; }

 private:
  Bytes encoded_;
  MadeOnce<StageOrder> order_;
  std::mutex mutex_;
  std::map<Broadcast, MadeOnce<std::shared_ptr<const TaskOutput>>> rows_;
  std::map<Broadcast, MadeOnce<FilterKeys>> keys_;
  std::map<Broadcast, MadeOnce<FilterKeys>> keys_in_rows_;
  KeptJoins joins_;
};

}  // namespace scoter
