#include "cluster/worker/worker_lease.hpp"

#include "cluster/protocol/task_error.hpp"
#include "cluster/worker/progress_teller.hpp"
#include "cluster/worker/task.hpp"

namespace scoter {

class Engine::OwnLease::Running {
 public:
  Running(Engine& engine, LeaseTerms terms, std::shared_ptr<PageStore> page_store, OnEvent on_event)
      : engine_(engine),
        terms_(std::move(terms)),
        page_store_(std::move(page_store)),
        on_event_(std::move(on_event)) {}

  PageStore& page_store() { return *page_store_; }

  std::stop_token expect(const AttemptId& id) {
    const std::scoped_lock lock(mutex_);
    return attempts_[id].get_token();
  }

  /// Without an id, all of them.
  void cancel(const std::optional<AttemptId>& id) {
    const std::scoped_lock lock(mutex_);
    for (auto& [own, source] : attempts_) {
      if (!id || id == own) source.request_stop();
    }
  }

  void run(std::shared_ptr<HeldStage> stage, const TaskOrder& order, const std::stop_token& stop) {
    ++page_store_->tasks_now;
    Attempt attempt{order, stop};
    TaskReport report;
    try {
      if (!stage) throw duckdb::InvalidInputException("refused a task of an unknown stage");
      report = run_in_a_place(*stage, attempt);
    } catch (const std::exception& exception) {
      const duckdb::ErrorData error(exception);
      report = {.error = pack_error(error, terms_.worker),
                .fault = attempt.lost_worker.empty() ? fault_of(error) : Fault::lost_input,
                .lost_worker = attempt.lost_worker};
      if (attempt.began_crowded_out && is_spill_space_full(error)) report.fault = Fault::transient;
    }
    stage.reset();
    const size_t all = engine_.admission_.running() + engine_.admission_.waiting();
    report.tasks_of_other_queries = all - std::min(all, --page_store_->tasks_now);
    report.is_draining = engine_.is_draining_;
    ++page_store_->attempts;
    engine_.record(terms_.query, order.id, report);
    {
      const std::scoped_lock lock(mutex_);
      attempts_.erase(order.id);
    }
    on_event_(Ended{order.id, std::move(report)});
  }

  void store(const Store& instruction) {
    Stored stored{instruction.id};
    try {
      registry();
      const std::scoped_lock lock(storing_mutex_);
      const auto database = engine_.database();
      auto own = storing_.extract(instruction.id);
      TaskOutput pages = own ? std::move(own.mapped()) : TaskOutput(*database->instance);
      for (const SentPage& page : instruction.pages)
        pages.add(page.partition, page.rows, page.bytes.view);
      pages.seal();
      if (instruction.are_the_last) {
        page_store_->put(instruction.id, std::move(pages));
      } else if (pages.bytes() > 0) {
        storing_.emplace(instruction.id, std::move(pages));
      }
    } catch (const std::exception& error) {
      stored.error = pack_error(duckdb::ErrorData(error), terms_.worker);
    }
    on_event_(std::move(stored));
  }

 private:
  struct Attempt {
    const TaskOrder& order;
    std::stop_token stop;
    bool began_crowded_out = false;
    std::string lost_worker;  // DuckDB keeps only the text of an error
  };

  // The first use also takes the head's share of the machine.
  const Registry& registry() {
    return registry_.get([&] {
      Registry own = engine_.registry_;
      if (engine_.options_.heads_load_operators) {
        if (terms_.share) engine_.take_share(*terms_.share);
        Rules unused;
        for (const LoadedLibrary& library : terms_.libraries) own.load_like(library, unused);
      }
      for (const LoadedLibrary& library : terms_.libraries) own.expect(library);
      return own;
    });
  }

  std::shared_ptr<Worker> worker_named(const std::string& name) {
    if (name == terms_.worker || !engine_.peers_) return {std::shared_ptr<void>(), &engine_};
    return engine_.peers_(name, terms_);
  }

  TaskReport run_in_a_place(HeldStage& held, Attempt& attempt) {
    const TaskOrder& order = attempt.order;
    const Registry& parts = registry();
    const StageOrder& stage = held.order();
    const auto place = engine_.admission_.enter(page_store_->account, order.alone, attempt.stop);
    ProgressTeller teller(order.id, stage.progress_seconds, on_event_, engine_.admission_);
    attempt.began_crowded_out = order.alone && is_crowded_out();
    engine_.log_.debug("attempt_started", {{"query", terms_.query},
                                           {"stage", order.id.stage},
                                           {"task", order.id.task},
                                           {"attempt", order.id.attempt}});
    const Fetching fetching{
        .query = terms_.query,
        .worker_named = [&](const std::string& name) { return worker_named(name); },
        .compression = stage.features.compression,
        .stop = attempt.stop,
        .on_wait = [&](const std::string& name, double seconds) { teller.wait(name, seconds); },
        .on_lost =
            [&](const std::string& name) {
              const std::scoped_lock lock(mutex_);
              attempt.lost_worker = name;
            }};
    const auto database = engine_.database();
    const uint64_t limit =
        duckdb::BufferManager::GetBufferManager(*database->instance).GetMaxMemory();
    auto [output, report] =
        run_task(*database, held, order, fetching, parts, [&](const auto& share_done) {
          teller.step(share_done);
          if (engine_.peers_) engine_.freed_memory_.keep_within(limit + (limit / 16));
        });
    if (!report.written.carried) page_store_->put(order.id, std::move(output));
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
  const LeaseTerms terms_;
  const std::shared_ptr<PageStore> page_store_;
  const OnEvent on_event_;
  MadeOnce<Registry> registry_;
  std::mutex mutex_;
  std::map<AttemptId, std::stop_source> attempts_;
  std::mutex storing_mutex_;
  std::map<AttemptId, TaskOutput> storing_;
};

Engine::OwnLease::OwnLease(Engine& engine, LeaseTerms terms, std::shared_ptr<PageStore> page_store,
                           OnEvent on_event)
    : engine_(engine),
      running_(std::make_shared<Running>(engine, std::move(terms), std::move(page_store),
                                         std::move(on_event))) {}

// The stages go first, so that all is freed by the time that the query counts as ended.
// NOLINTNEXTLINE(bugprone-exception-escape): only if no thread can be started
Engine::OwnLease::~OwnLease() {
  running_->cancel(std::nullopt);
  engine_.threads_.run(
      [stages = std::move(stages_), running = std::move(running_)]() mutable { stages.clear(); });
}

void Engine::OwnLease::send(std::vector<Instruction> instructions) {
  for (Instruction& instruction : instructions)
    std::visit([&](auto& own) { follow(std::move(own)); }, instruction);
  if (!to_free_.empty()) engine_.threads_.run([owned = std::exchange(to_free_, {})] {});
}

void Engine::OwnLease::free_later(std::shared_ptr<const void> owned) {
  if (owned) to_free_.push_back(std::move(owned));
}

void Engine::OwnLease::follow(Define instruction) {
  free_later(std::exchange(stages_[instruction.stage],
                           std::make_shared<HeldStage>(std::move(instruction.order))));
}

// It frees what came before it first, so that it has the memory, and no other thread has to.
void Engine::OwnLease::follow(TaskOrder order) {
  running_->page_store().is_resting = false;
  const auto stop = running_->expect(order.id);
  auto stage = stages_[order.id.stage];
  engine_.threads_.run([running = running_, stage = std::move(stage), order = std::move(order),
                        stop, owned = std::exchange(to_free_, {})]() mutable {
    owned.clear();
    running->run(std::move(stage), order, stop);
  });
}

void Engine::OwnLease::follow(const Forget& instruction) {
  free_later(std::move(stages_[instruction.stage]));
}

void Engine::OwnLease::follow(const Cancel& instruction) { running_->cancel(instruction.id); }

void Engine::OwnLease::follow(const Release& instruction) {
  free_later(running_->page_store().remove(instruction.id));
}

void Engine::OwnLease::follow(Rest) { running_->page_store().is_resting = true; }

void Engine::OwnLease::follow(Store instruction) {
  engine_.threads_.run([running = running_, own = std::move(instruction)] { running->store(own); });
}

}  // namespace scoter
