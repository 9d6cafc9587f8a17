#pragma once

#include "cluster/coordinator.hpp"
#include "cluster/cpu_clock.hpp"

namespace scoter {

/// The query that a head's connection is distributing, with what the head itself did for it.
struct HeadQuery {
  std::shared_ptr<Coordinator> coordinator;
  std::shared_ptr<Meter> meter = std::make_shared<Meter>();
  std::atomic<uint64_t> rows_out = 0;
};

/// Ends a connection's distributed query when DuckDB's ends, and remembers its attempts.
class ConnectionState final : public CpuClock {
 public:
  static ConnectionState& of(ClientContext& context);

  Discovery& discovery() { return discovery_; }
  const std::vector<AttemptRecord>& last_attempts() const { return last_attempts_; }

  void adopt(std::shared_ptr<HeadQuery> query);

  /// The statement at hand only asks about the one before, and mustn't replace it.
  void keep_last_attempts() { keeps_attempts_ = true; }

  void QueryBegin(ClientContext& context) override;
  using ClientContextState::QueryEnd;
  void QueryEnd() override;

 private:
  Discovery discovery_;
  std::shared_ptr<HeadQuery> query_;
  std::chrono::steady_clock::time_point start_;
  bool keeps_attempts_ = false;
  std::vector<AttemptRecord> last_attempts_;
};

}  // namespace scoter
