#pragma once

#include "base/elastic_pool.hpp"
#include "cluster/protocol/worker.hpp"
#include "cluster/worker/freed_memory.hpp"
#include "cluster/worker/held_stage.hpp"
#include "cluster/worker/page_store.hpp"
#include "cluster/worker/spill_folder.hpp"
#include "plugins/registry.hpp"
#include "scoter/worker.hpp"
#include "service/monitor.hpp"

namespace scoter {

/// A worker in this process: a DuckDB instance, and the pages that its tasks wrote.
class Engine final : public Worker {
 public:
  /// Without `peers`, all pages of a query lie here.
  Engine(WorkerOptions options, Registry registry, Peers peers);

  std::shared_future<std::shared_ptr<const Greeting>> greet() override;
  std::future<WorkerStatus> status() override;
  void look_for(const LocalFile& file, std::function<void(bool)> on_answer) override;
  /// Throws if it takes no more queries. The lease must end before this does.
  std::unique_ptr<Lease> lease(const LeaseTerms& terms, OnEvent on_event) override;
  void fetch(const PageRequest& request, OnPages on_pages) override;

  /// Waits for the tasks of leases that have ended.
  void join() { threads_.join(); }
  WorkerStatus status_now();
  void drain();
  bool is_draining() const { return is_draining_; }
  void note_sent(uint64_t bytes) { totals_.bytes_sent += bytes; }
  Log& log() { return log_; }
  std::vector<Metric> metrics();

 private:
  class OwnLease;

  struct Totals {
    std::atomic<uint64_t> queries = 0;
    std::atomic<uint64_t> refused_queries = 0;
    std::atomic<uint64_t> attempts = 0;
    std::atomic<uint64_t> failed_attempts = 0;
    std::atomic<uint64_t> rows_scanned = 0;
    std::atomic<uint64_t> bytes_out = 0;
    std::atomic<uint64_t> bytes_sent = 0;
    std::atomic<double> cpu_seconds = 0;
  };

  std::shared_ptr<duckdb::DuckDB> database();
  void take_share(const ResourceShare& share);
  std::vector<std::shared_ptr<PageStore>> page_stores();
  void end(const std::string& query, std::unique_ptr<PageStore> page_store, double seconds);
  void record(const std::string& query, const AttemptId& id, const TaskReport& report);

  WorkerOptions options_;
  Registry registry_;
  Peers peers_;
  Log log_;
  std::shared_ptr<SpillFolder> spill_folder_;
  std::shared_ptr<const Greeting> greeting_;
  Admission admission_;
  FreedMemory freed_memory_;
  Totals totals_;
  std::atomic<bool> is_draining_ = false;
  std::atomic<Admission::Clock::time_point> last_trim_ = Admission::Clock::now();

  std::mutex sharing_mutex_;
  std::mutex mutex_;
  std::shared_ptr<duckdb::DuckDB> database_;
  std::optional<ResourceShare> share_;
  std::map<std::string, std::weak_ptr<PageStore>> page_stores_;

  ElasticPool threads_;  // last, so that they end before all else
};

}  // namespace scoter
