#include "cluster/worker/engine.hpp"

#include <malloc.h>
#include <unistd.h>

#include <duckdb/main/valid_checker.hpp>

#include "base/clock.hpp"
#include "cluster/protocol/task_error.hpp"
#include "cluster/worker/task.hpp"
#include "cluster/worker/worker_database.hpp"

namespace scoter {
namespace {

// One task can use all threads, but not while it starts, ends or waits for a store.
size_t places_for(size_t threads) { return std::max<size_t>(2, threads); }

// Returning memory takes some milliseconds, and taking it again more.
constexpr std::chrono::seconds kTrimInterval{5};

// DuckDB keeps only the text of an error, so a task notes for itself whose pages it couldn't get.
class LostInput {
 public:
  template <class Call>
  auto watch(const std::string& worker, const Call& call) {
    try {
      return call();
    } catch (const Unreachable&) {
      const std::scoped_lock lock(mutex_);
      worker_ = worker;
      throw;
    }
  }

  /// Once the task has ended.
  const std::string& worker() const { return worker_; }

 private:
  std::mutex mutex_;
  std::string worker_;
};

class WatchedPages final : public PageStream {
 public:
  WatchedPages(std::unique_ptr<PageStream> pages, std::string worker, LostInput& lost)
      : pages_(std::move(pages)), worker_(std::move(worker)), lost_(lost) {}

  std::optional<Bytes> next() override {
    return lost_.watch(worker_, [&] { return pages_->next(); });
  }

 private:
  std::unique_ptr<PageStream> pages_;
  std::string worker_;
  LostInput& lost_;
};

}  // namespace

class Engine::OwnLease final : public Lease {
 public:
  OwnLease(Engine& engine, LeaseTerms terms, std::shared_ptr<PageStore> page_store)
      : engine_(engine),
        terms_(std::move(terms)),
        page_store_(std::move(page_store)),
        operators_(engine.operators_) {
    if (!engine.options_.heads_load_operators) return;
    for (const auto& library : terms_.operator_libraries) operators_.load(library);
  }

  TaskReport run(const TaskOrder& order, const OnProgress& on_progress) override {
    LostInput lost;
    TaskReport report;
    try {
      report = attempt(order, lost, on_progress);
    } catch (const std::exception& exception) {
      const duckdb::ErrorData error(exception);
      report = {.error = pack_error(error, terms_.worker),
                .fault = fault_of(error),
                .lost_worker = lost.worker()};
      if (!lost.worker().empty()) report.fault = Fault::lost_input;
      if (began_crowded_out_ && is_spill_space_full(error)) report.fault = Fault::transient;
    }
    report.is_draining = engine_.is_draining_;
    ++page_store_->attempts;
    engine_.record(terms_.query, order.id, report);
    return report;
  }

  void store(const PartitionKey& key, uint64_t /*count*/, PageStream& pages) override {
    const auto database = engine_.database();
    auto partition = std::make_shared<Partition>();
    while (const auto page = pages.next())
      partition->pages.emplace_back(*database->instance, page->view);
    page_store_->put(key, std::move(partition));
  }

  void release(const std::vector<AttemptId>& attempts) override {
    for (const auto& attempt : attempts) page_store_->remove(attempt);
  }

  void cancel() override { stop_.request_stop(); }

 private:
  TaskReport attempt(const TaskOrder& order, LostInput& lost, const OnProgress& on_progress) {
    const auto place =
        engine_.admission_.enter(page_store_->account, order.alone, stop_.get_token());
    on_progress(0);
    began_crowded_out_ = order.alone && is_crowded_out();
    const auto& [stage, task, number] = order.id;
    engine_.log_.debug(
        "attempt_started",
        {{"query", terms_.query}, {"stage", stage}, {"task", task}, {"attempt", number}});
    const Opener open = [&](std::vector<Location> locations) -> std::unique_ptr<PageStream> {
      const std::string worker = locations.at(0).worker;
      const PageRequest request{terms_.query, std::move(locations), order.features.compression};
      auto pages = lost.watch(worker, [&] {
        if (worker == terms_.worker || !engine_.peers_) return engine_.fetch(request, {});
        return engine_.peers_(worker, terms_)->fetch(request, stop_.get_token());
      });
      return std::make_unique<WatchedPages>(std::move(pages), worker, lost);
    };
    auto [output, report] =
        run_task(*engine_.database(), order, open, operators_, on_progress, stop_.get_token());
    for (size_t i = 0; i < output.size(); ++i)
      page_store_->put({order.id, i}, std::move(output[i]));
    return report;
  }

  // The query that fills the disk is the one to fail for it. While no task runs, all that is in use
  // is pages, also those of a query that has just ended.
  bool is_crowded_out() const {
    const auto database = engine_.database();
    const auto& memory = duckdb::BufferManager::GetBufferManager(*database->instance);
    // A write that failed leaves a little in DuckDB's count, which is nobody's.
    const uint64_t least = std::max<uint64_t>(2 * page_store_->bytes(), memory.GetMaxMemory() / 8);
    return memory.GetUsedSwap() > 0 && memory.GetUsedMemory() + memory.GetUsedSwap() > least;
  }

  Engine& engine_;
  LeaseTerms terms_;
  std::shared_ptr<PageStore> page_store_;
  OperatorRegistry operators_;
  std::stop_source stop_;
  bool began_crowded_out_ = false;  // of the latest attempt
};

Engine::Engine(WorkerOptions options, OperatorRegistry operators, Peers peers)
    : options_(std::move(options)),
      operators_(std::move(operators)),
      peers_(std::move(peers)),
      log_(options_.listening.log_level),
      spill_folder_(std::make_shared<SpillFolder>(options_.spill_in)),
      admission_(SIZE_MAX),
      database_(open_worker_database(options_, spill_folder_)) {
  for (const auto& library : options_.operator_libraries) operators_.load(library);
  if (peers_) admission_.set_places(places_for(database_->NumberOfThreads()));
  duckdb::Connection connection(*database_);
  connection.BeginTransaction();
  greeting_ = std::make_shared<Greeting>(database_->NumberOfThreads(),
                                         Capabilities::of(*connection.context));
}

// An internal error in one task invalidates the whole instance. And DuckDB loses track of spill
// files that it failed to write, which only go with the instance.
std::shared_ptr<duckdb::DuckDB> Engine::database() {
  const std::scoped_lock lock(mutex_);
  const bool is_idle =
      std::ranges::all_of(page_stores_, [](const auto& entry) { return entry.second.expired(); });
  if (duckdb::ValidChecker::IsInvalidated(*database_->instance) ||
      (is_idle &&
       duckdb::BufferManager::GetBufferManager(*database_->instance).GetUsedSwap() > 0)) {
    database_ = open_worker_database(options_, spill_folder_);
    share_.reset();
  }
  return database_;
}

void Engine::take_share(const ResourceShare& share) {
  duckdb::Connection connection(*database());
  const std::scoped_lock lock(mutex_);
  if (share_ == share || !options_.heads_load_operators) return;
  // A lower limit is refused while other queries pin more than that. The next lease tries again.
  const auto result = connection.Query(std::format(
      "SET threads = {}; {}; SET memory_limit = '{}B'", share.threads,
      share.spill_bytes ? std::format("SET max_temp_directory_size = '{}B'", *share.spill_bytes)
                        : "RESET max_temp_directory_size",
      memory_for_duckdb(share.memory_bytes)));
  if (!result->HasError()) share_ = share;
  admission_.set_places(places_for(share.threads));
}

void Engine::drain() {
  if (!is_draining_.exchange(true)) log_.info("draining");
}

std::shared_ptr<const Greeting> Engine::greet() {
  if (is_draining_) throw Unreachable("it is draining");
  return greeting_;
}

std::vector<std::shared_ptr<PageStore>> Engine::page_stores() {
  std::vector<std::shared_ptr<PageStore>> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [query, held] : page_stores_) {
    if (auto page_store = held.lock()) all.push_back(std::move(page_store));
  }
  return all;
}

WorkerStatus Engine::status() {
  const auto own = database();
  auto& memory = duckdb::BufferManager::GetBufferManager(*own->instance);
  WorkerStatus status{.process = getpid(),
                      .threads = own->NumberOfThreads(),
                      .spill_folder = spill_folder_->path(),
                      .is_draining = is_draining_,
                      .running_tasks = admission_.running(),
                      .waiting_tasks = admission_.waiting(),
                      .memory_bytes = memory.GetUsedMemory(),
                      .spill_bytes = memory.GetUsedSwap()};
  for (const auto& page_store : page_stores()) {
    ++status.queries;
    status.page_bytes += page_store->bytes();
  }
  const std::scoped_lock lock(mutex_);
  status.memory_limit = share_ ? share_->memory_bytes : memory_limit_of(options_);
  return status;
}

std::unique_ptr<Lease> Engine::lease(const LeaseTerms& terms) {
  if (terms.share) take_share(*terms.share);
  std::unique_lock lock(mutex_);
  std::erase_if(page_stores_, [](const auto& entry) { return entry.second.expired(); });
  const auto known = page_stores_.find(terms.query);
  auto page_store = known == page_stores_.end() ? nullptr : known->second.lock();
  if (!page_store) {
    if (is_draining_) throw Unreachable("it is draining");
    if (page_stores_.size() >= options_.max_queries) {
      ++totals_.refused_queries;
      log_.warn("query_refused", {{"query", terms.query}});
      throw duckdb::IOException(
          "Too many queries: %d are running or waiting already. Try again later, or raise "
          "--max-queries",
          page_stores_.size());
    }
    ++totals_.queries;
    page_store.reset(
        std::make_unique<PageStore>().release(),
        [this, query = terms.query, start = Admission::Clock::now()](PageStore* ended) {
          end(query, std::unique_ptr<PageStore>(ended), seconds_since(start));
        });
    page_stores_[terms.query] = page_store;
  }
  lock.unlock();
  return std::make_unique<OwnLease>(*this, terms, std::move(page_store));
}

void Engine::end(const std::string& query, std::unique_ptr<PageStore> page_store, double seconds) {
  log_.info("query_ended",
            {{"query", query}, {"attempts", page_store->attempts.load()}, {"seconds", seconds}});
  page_store.reset();
  // Each of the many threads leaves holes in its own part of the heap, which glibc would keep.
  const auto now = Admission::Clock::now();
  auto due = next_trim_.load();
  if (peers_ && now >= due && next_trim_.compare_exchange_strong(due, now + kTrimInterval))
    malloc_trim(0);
  try {
    database();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next task reports it
  }
}

std::unique_ptr<PageStream> Engine::fetch(const PageRequest& request, const std::stop_token&) {
  std::shared_ptr<PageStore> page_store;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = page_stores_.find(request.query); found != page_stores_.end())
      page_store = found->second.lock();
  }
  const auto wanted = std::make_shared<Partition>();
  for (const Location& location : request.locations) {
    const auto partition = page_store ? page_store->get(location.key) : nullptr;
    if (!partition || partition->pages.size() != location.size.pages) {
      throw Unreachable(std::format("the pages of stage {}, task {} are gone",
                                    location.key.writer.stage, location.key.writer.task));
    }
    const size_t first =
        std::min<size_t>(location.range ? location.range->first_page : 0, location.size.pages);
    const auto rest = std::span(partition->pages).subspan(first);
    std::ranges::copy(rest.first(std::min<size_t>(rest.size(), location.pages())),
                      std::back_inserter(wanted->pages));
  }
  return stream_of(wanted);
}

// Only the type of an error: its text may quote rows.
void Engine::record(const std::string& query, const AttemptId& id, const TaskReport& report) {
  ++totals_.attempts;
  totals_.rows_scanned += report.rows_scanned;
  totals_.cpu_seconds += report.cpu_seconds;
  for (const auto& partition : report.partitions) totals_.bytes_out += partition.bytes;

  if (report.error.empty()) {
    log_.debug("attempt_finished", {{"query", query},
                                    {"stage", id.stage},
                                    {"task", id.task},
                                    {"attempt", id.attempt},
                                    {"seconds", report.seconds}});
  } else if (const auto type = duckdb::ErrorData(report.error).Type();
             type != duckdb::ExceptionType::INTERRUPT) {
    ++totals_.failed_attempts;
    log_.info("attempt_failed", {{"query", query},
                                 {"stage", id.stage},
                                 {"task", id.task},
                                 {"attempt", id.attempt},
                                 {"error", duckdb::Exception::ExceptionTypeToString(type)}});
  }
}

std::vector<Metric> Engine::metrics() {
  const WorkerStatus now = status();
  return {{"scoter_worker_queries", "Queries with tasks or pages here", now.queries},
          {"scoter_worker_running_tasks", "Tasks that are running", now.running_tasks},
          {"scoter_worker_waiting_tasks", "Tasks that wait for a place", now.waiting_tasks},
          {"scoter_worker_page_bytes", "Pages, in memory or spilled", now.page_bytes},
          {"scoter_worker_memory_bytes", "Memory that DuckDB has handed out", now.memory_bytes},
          {"scoter_worker_memory_limit_bytes", "The memory limit", now.memory_limit},
          {"scoter_worker_spill_bytes", "The size of the spill files", now.spill_bytes},
          {"scoter_worker_queries_total", "Queries taken", totals_.queries.load()},
          {"scoter_worker_refused_queries_total", "Queries refused as too many",
           totals_.refused_queries.load()},
          {"scoter_worker_attempts_total", "Attempts that ended", totals_.attempts.load()},
          {"scoter_worker_failed_attempts_total", "Attempts that failed",
           totals_.failed_attempts.load()},
          {"scoter_worker_scanned_rows_total", "Rows read from files and sources",
           totals_.rows_scanned.load()},
          {"scoter_worker_output_bytes_total", "Pages written", totals_.bytes_out.load()},
          {"scoter_worker_sent_bytes_total", "Pages sent to other processes",
           totals_.bytes_sent.load()},
          {"scoter_worker_cpu_seconds_total", "CPU time of tasks", totals_.cpu_seconds.load()}};
}

}  // namespace scoter
