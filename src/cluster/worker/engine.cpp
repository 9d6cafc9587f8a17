#include "cluster/worker/engine.hpp"

#include <unistd.h>

#include <duckdb/main/valid_checker.hpp>

#include "base/clock.hpp"
#include "cluster/protocol/task_error.hpp"
#include "cluster/worker/table_formats.hpp"
#include "cluster/worker/worker_database.hpp"
#include "cluster/worker/worker_lease.hpp"
#include "sources/files/read/split.hpp"

namespace scoter {
namespace {

// One task can use all threads, but not while it starts, ends or waits for a store.
size_t places_for(size_t threads) { return std::max<size_t>(2, threads); }

// Returning memory takes some milliseconds, and taking it again more. So a worker that never rests
// does it seldom.
constexpr std::chrono::seconds kTrimInterval{30};

// A spilled page needs memory, which another query's tasks may hold until they fail or end. DuckDB
// tells nobody when it is free again.
std::variant<Failure, PageReply> read_with_patience(PageStore* page_store,
                                                    const PageRequest& request, int most_tries) {
  constexpr std::chrono::milliseconds kPause{50};
  for (int tries = 1;; ++tries) {
    try {
      if (!page_store) throw Unreachable("it no longer has the query");
      return page_store->read(request);
    } catch (const std::exception& error) {
      if (tries == most_tries || fault_of(duckdb::ErrorData(error)) != Fault::memory)
        return Failure::of(error);
    }
    std::this_thread::sleep_for(kPause);
  }
}

template <class T>
std::future<T> ready(const std::function<T()>& make) {
  std::packaged_task<T()> task(make);
  task();
  return task.get_future();
}

}  // namespace

Engine::Engine(WorkerOptions options, Registry registry, Peers peers)
    : options_(std::move(options)),
      registry_(std::move(registry)),
      peers_(std::move(peers)),
      log_(options_.listening.log_level),
      spill_folder_(std::make_shared<SpillFolder>(options_.spill_in)),
      admission_(SIZE_MAX),
      threads_(peers_ ? give_memory_back : nullptr) {
  Capabilities capabilities;
  database_ = open_worker_database(options_, spill_folder_, &capabilities);
  greeting_ = std::make_shared<Greeting>(database_->NumberOfThreads(), std::move(capabilities));
  add_built_in_formats(registry_);
  Rules unused;
  for (const auto& plugin : options_.plugins) registry_.load(plugin, unused);
  for (const auto& library : options_.operator_libraries) registry_.load(library, unused);
  if (peers_) admission_.set_places(places_for(greeting_->threads));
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
  // Fewer threads means waiting for those that run, and they may need the other lock to end.
  const std::scoped_lock one_at_a_time(sharing_mutex_);
  const auto own = database();
  std::unique_lock lock(mutex_);
  if (share_ == share) return;
  lock.unlock();
  duckdb::Connection connection(*own);
  // A lower limit is refused while other queries pin more than that. The next lease tries again.
  const auto result = connection.Query(std::format(
      "SET threads = {}; {}; SET memory_limit = '{}B'", share.threads,
      share.spill_bytes ? std::format("SET max_temp_directory_size = '{}B'", *share.spill_bytes)
                        : "RESET max_temp_directory_size",
      memory_for_duckdb(share.memory_bytes)));
  lock.lock();
  if (!result->HasError() && own == database_) share_ = share;
  admission_.set_places(places_for(share.threads));
}

void Engine::drain() {
  if (!is_draining_.exchange(true)) log_.info("draining");
}

std::shared_future<std::shared_ptr<const Greeting>> Engine::greet() {
  return ready<std::shared_ptr<const Greeting>>([&] {
    if (is_draining_) throw Unreachable("it is draining");
    return greeting_;
  });
}

std::future<WorkerStatus> Engine::status() {
  return ready<WorkerStatus>([&] { return status_now(); });
}

void Engine::look_for(const LocalFile& file, std::function<void(bool)> on_answer) {
  threads_.run([own = database(), file, on_answer = std::move(on_answer)] {
    on_answer(can_read(*own->instance, file));
  });
}

std::vector<std::shared_ptr<PageStore>> Engine::page_stores() {
  std::vector<std::shared_ptr<PageStore>> all;
  const std::scoped_lock lock(mutex_);
  for (const auto& [query, held] : page_stores_) {
    if (auto page_store = held.lock()) all.push_back(std::move(page_store));
  }
  return all;
}

WorkerStatus Engine::status_now() {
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
    status.queries += !page_store->is_resting;
    status.page_bytes += page_store->bytes();
  }
  const std::scoped_lock lock(mutex_);
  status.memory_limit = share_ ? share_->memory_bytes : memory_limit_of(options_);
  return status;
}

std::unique_ptr<Lease> Engine::lease(const LeaseTerms& terms, OnEvent on_event) {
  const auto others = page_stores();  // which may be their last owner, so it outlives the lock
  std::unique_lock lock(mutex_);
  std::erase_if(page_stores_, [](const auto& entry) { return entry.second.expired(); });
  const auto known = page_stores_.find(terms.query);
  auto page_store = known == page_stores_.end() ? nullptr : known->second.lock();
  if (!page_store) {
    if (is_draining_) throw Unreachable("it is draining");
    const auto resting = static_cast<size_t>(
        std::ranges::count_if(others, [](const auto& own) { return own->is_resting.load(); }));
    if (page_stores_.size() - resting >= options_.max_queries) {
      ++totals_.refused_queries;
      log_.warn("query_refused", {{"query", terms.query}});
      throw duckdb::IOException(
          "Too many queries: %d are running or waiting already. Try again later, or raise "
          "--max-queries (on worker %s)",
          page_stores_.size() - resting, terms.worker);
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
  return std::make_unique<OwnLease>(*this, terms, std::move(page_store), std::move(on_event));
}

void Engine::end(const std::string& query, std::unique_ptr<PageStore> page_store, double seconds) {
  log_.info("query_ended",
            {{"query", query}, {"attempts", page_store->attempts.load()}, {"seconds", seconds}});
  page_store.reset();
  const auto now = Admission::Clock::now();
  auto last = last_trim_.load();
  if (peers_ && now >= last + kTrimInterval && last_trim_.compare_exchange_strong(last, now))
    give_memory_back();
  try {
    const auto own = database();
    if (peers_) admission_.between_tasks([&] { forget_freed_blocks(*own->instance); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next task reports it
  }
}

// Pages in memory are at hand, and only a disk needs another thread.
void Engine::fetch(const PageRequest& request, OnPages on_pages) {
  constexpr int kMostTries = 100;
  std::unique_lock lock(mutex_);
  const auto found = page_stores_.find(request.query);
  auto page_store = found == page_stores_.end() ? nullptr : found->second.lock();
  const bool has_spilled =
      duckdb::BufferManager::GetBufferManager(*database_->instance).GetUsedSwap() > 0;
  lock.unlock();
  if (!has_spilled) {
    auto answer = read_with_patience(page_store.get(), request, 1);
    if (std::holds_alternative<PageReply>(answer)) {
      on_pages(std::move(answer));
      return;
    }
  }
  threads_.run([page_store = std::move(page_store), request, on_pages = std::move(on_pages)] {
    on_pages(read_with_patience(page_store.get(), request, kMostTries));
  });
}

// Only the type of an error: its text may quote rows.
void Engine::record(const std::string& query, const AttemptId& id, const TaskReport& report) {
  ++totals_.attempts;
  totals_.rows_scanned += report.rows_scanned;
  totals_.cpu_seconds += report.cpu_seconds;
  totals_.bytes_out += report.written.size.bytes;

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
  const WorkerStatus now = status_now();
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
