#pragma once

#include "execution/remote_record.hpp"
#include "scoter/duckdb.hpp"

namespace scoter {

/// Collects the statements that one connection's query sent to sources.
class RemoteLog final : public duckdb::ClientContextState {
 public:
  static constexpr const char* kKey = "scoter_remote_log";

  static duckdb::shared_ptr<RemoteLog> of(ClientContext& context) {
    return context.registered_state->GetOrCreate<RemoteLog>(kKey);
  }

  /// For a nested query, whose statements belong to the one that it serves.
  void pass_on_to(duckdb::shared_ptr<RemoteLog> outer) { outer_ = std::move(outer); }

  void add(RemoteRecord record) {
    if (outer_) {
      outer_->add(std::move(record));
      return;
    }
    const std::scoped_lock lock(mutex_);
    records_.push_back(std::move(record));
  }
  std::vector<RemoteRecord> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(records_, {});
  }

 private:
  duckdb::shared_ptr<RemoteLog> outer_;
  std::mutex mutex_;
  std::vector<RemoteRecord> records_;
};

}  // namespace scoter
