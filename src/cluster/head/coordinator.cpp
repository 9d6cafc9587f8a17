#include "cluster/head/coordinator.hpp"

#include "base/random_name.hpp"
#include "cluster/protocol/fetching.hpp"
#include "cluster/protocol/task_error.hpp"
#include "cluster/protocol/written.hpp"
#include "sources/databases/read/split_reads.hpp"

namespace scoter {
namespace {

constexpr double kCatchUpSeconds = 1;

// Tasks for each share of the cluster that may run ahead of the head's reading. That bounds the
// pages of a huge result, and the work that a LIMIT throws away.
constexpr size_t kTasksAhead = 3;
// Of those that have finished, the head fetches the start of so many before it reads them.
constexpr size_t kStreamsAhead = 8;
constexpr uint64_t kBytesAhead = uint64_t{1} << 20U;

}  // namespace

class Coordinator::WorkerPages final : public PageStream {
 public:
  WorkerPages(Coordinator& coordinator, const TaskOutcome& outcome, IndexRange pages)
      : coordinator_(coordinator), id_(outcome.id), worker_(outcome.worker) {
    Dispatcher& dispatcher = coordinator.dispatcher_;
    fetching_ = {
        .query = coordinator.query_,
        .worker_named = [&](const std::string&) { return dispatcher.workers()[worker_].worker; },
        .compression = coordinator.options_.tuning.features.compression,
        .stop = coordinator.stop_.get_token(),
        .on_wait = [this](const std::string&, double seconds) { note_wait(seconds); }};
    const Slice slice{{id_.task, id_.task + 1}, {0, 1}};
    pages_ =
        fetch_pages(dispatcher.orders().directory_of(id_.stage, slice),
                    {.slices = {&slice, 1}, .pages = pages, .ahead_bytes = kBytesAhead}, fetching_);
  }

  std::optional<Bytes> next() override {
    try {
      return pages_->next();
    } catch (const Unreachable& error) {
      coordinator_.gate_->handle([&](Coordinator& own) {
        if (is_still_there()) own.dispatcher_.lose(worker_, Failure::of(error));
      });
      throw PagesGone();
    }
  }

 private:
  bool is_still_there() const {
    const auto* outcome = coordinator_.tasks().outcome({id_.stage, id_.task});
    return outcome && outcome->id == id_;
  }

  void note_wait(double seconds) {
    if (seconds < Pace::kLeastSeconds) return;
    bool is_gone = false;
    coordinator_.gate_->handle([&](Coordinator& own) {
      own.dispatcher_.schedule().note_wait(id_.stage, worker_, seconds, own.seconds());
      is_gone = !is_still_there();
    });
    if (is_gone) throw PagesGone();
  }

  Coordinator& coordinator_;
  AttemptId id_;
  size_t worker_;
  Fetching fetching_;
  std::unique_ptr<PageStream> pages_;
};

void Coordinator::Gate::handle(const std::function<void(Coordinator&)>& event) {
  const std::scoped_lock lock(mutex);
  if (!coordinator) return;
  try {
    event(*coordinator);
  } catch (const std::exception& error) {
    coordinator->dispatcher_.fail(packed(error));
  }
  coordinator->advance();
}

Coordinator::Coordinator(Stages stages, Cluster cluster, RunOptions options, ClientContext& head)
    : cluster_(std::move(cluster)),
      options_(std::move(options)),
      query_(random_name()),
      head_(head),
      preparation_(head, stages),
      dispatcher_(prepare_to_adapt(std::move(stages), options_.tuning), cluster_, query_,
                  options_.tuning,
                  {capture_environment(head), options_.tuning.features, options_.profiled},
                  preparation_, helpers()) {
  for (const Stage& stage : dispatcher_.stages()) {
    for (const Read& read : stage.reads)
      tasks_to_read_ +=
          stage.on_head ? static_cast<int64_t>(dispatcher_.stages()[read.stage].tasks) : 0;
  }
  gate_->coordinator = this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only without memory for an error's text
Coordinator::~Coordinator() { stop_threads(); }

Dispatcher::Helpers Coordinator::helpers() {
  return {
      .listener = [gate = gate_](size_t worker) -> Worker::OnEvent {
        return [gate, worker](LeaseEvent event) {
          gate->handle([&](Coordinator& own) { own.dispatcher_.take(worker, std::move(event)); });
        };
      },
      .prepare =
          [this](Unprepared attempt) {
            helpers_.run([this, own = std::move(attempt)]() mutable { prepare(std::move(own)); });
          },
      .ask =
          [this](std::shared_ptr<Worker> worker, std::function<void(bool)> then) {
            helpers_.run([this, worker = std::move(worker), then = std::move(then)] {
              worker->fetch({query_}, [gate = gate_, then](const auto& answer) {
                gate->handle([&](Coordinator&) { then(!std::holds_alternative<Failure>(answer)); });
              });
            });
          }};
}

void Coordinator::prepare(Unprepared attempt) {
  const AttemptId id = attempt.order.id;
  const auto store = [&](Store pages) {
    gate_->handle([&](Coordinator&) { dispatcher_.store(id, std::move(pages)); });
    std::unique_lock lock(gate_->mutex);
    std::optional<std::string> error;
    changed_.wait(lock, attempt.stop,
                  [&] { return error || (error = dispatcher_.take_stored(id)); });
    if (!error) throw duckdb::InterruptException();
    if (!error->empty()) throw_packed(*error);
  };
  try {
    auto held = preparation_.prepare(attempt, store);
    gate_->handle([&](Coordinator&) {
      dispatcher_.send_prepared(std::move(attempt.order), std::move(held));
    });
  } catch (const std::exception& error) {
    gate_->handle([&](Coordinator&) { dispatcher_.abandon(id, error); });
  }
}

void Coordinator::advance() {
  for (const Reader& reader : readers_) {
    if (!tasks().shape(reader.stage).on_head) tasks().want(reader.stage, reader.tasks);
  }
  if (!is_held_) dispatcher_.advance();
  const bool has_failed = !dispatcher_.error().empty();
  if (has_failed) stop_.request_stop();
  for (auto& [stage, awaited, waker] : readers_) {
    while (awaited.size() > 0 && (has_failed || is_settled({stage, awaited.first})))
      ++awaited.first;
    if (awaited.size() == 0) to_wake_.push_back(waker);
  }
  if (std::erase_if(readers_, [](const Reader& own) { return own.tasks.size() == 0; }) > 0)
    has_to_wake_.notify_one();
  changed_.notify_all();
}

// Waking a reader waits until it has gone to sleep, so no thread that brings events may do it.
void Coordinator::watch(const std::stop_token& stop) {
  double caught_up = seconds();
  while (!stop.stop_requested()) {
    std::unique_lock lock(gate_->mutex);
    has_to_wake_.wait_for(lock, stop, kBeat, [&] { return !to_wake_.empty(); });
    const auto wakers = std::exchange(to_wake_, {});
    lock.unlock();
    for (const auto& waker : wakers) waker.Callback();
    const bool catches_up = seconds() >= caught_up + kCatchUpSeconds;
    if (catches_up) caught_up = seconds();
    auto newcomers =
        catches_up && cluster_.look_again ? cluster_.look_again() : std::vector<Member>();
    gate_->handle([&](Coordinator&) {
      if (head_.interrupted) throw duckdb::InterruptException();
      for (Member& member : newcomers) dispatcher_.add(std::move(member));
      if (catches_up) dispatcher_.catch_up();
    });
  }
}

void Coordinator::throw_error() const {
  if (!dispatcher_.error().empty()) throw_packed(dispatcher_.error());
}

bool Coordinator::is_settled(TaskId task) {
  return tasks().shape(task.stage).on_head ? tasks().is_over(task.stage) : tasks().is_settled(task);
}

Stages Coordinator::stages() {
  const std::scoped_lock lock(gate_->mutex);
  return dispatcher_.stages();
}

StageShape Coordinator::shape(size_t stage) {
  const std::scoped_lock lock(gate_->mutex);
  return tasks().shape(stage);
}

void Coordinator::hold(bool is_held) {
  gate_->handle([&](Coordinator&) { is_held_ = is_held; });
}

bool Coordinator::is_ready(size_t stage, IndexRange awaited, const duckdb::InterruptState& waker) {
  const std::scoped_lock lock(gate_->mutex);
  throw_error();
  if (const StageShape& own = tasks().shape(stage); !own.on_head) {
    const size_t ahead = kTasksAhead * dispatcher_.schedule().workers().shares();
    tasks().want(stage, {awaited.first,
                         own.streams ? std::max(awaited.last, awaited.first + ahead) : own.tasks});
  }
  advance();
  if (!watcher_.joinable())
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  throw_error();
  while (awaited.size() > 0 && is_settled({stage, awaited.first})) ++awaited.first;
  if (awaited.size() > 0) readers_.push_back({stage, awaited, waker});
  return awaited.size() == 0;
}

Located Coordinator::await(TaskId task) {
  std::unique_lock lock(gate_->mutex);
  while (dispatcher_.error().empty() && !is_settled(task)) {
    tasks().want(task.stage, {task.task, task.task + 1});
    advance();
    changed_.wait_for(lock, kBeat, [&] { return is_settled(task); });
  }
  throw_error();
  const auto* outcome = tasks().shape(task.stage).on_head ? nullptr : tasks().outcome(task);
  if (!outcome) return {task};
  if (!outcome->error.empty()) throw_packed(outcome->error);
  return {task, outcome->id, outcome->written.size, outcome->written.page_rows};
}

std::unique_ptr<PageStream> Coordinator::pages_of(const TaskOutcome& outcome, IndexRange pages) {
  auto ahead = read_ahead_.extract(outcome.id);
  if (ahead && pages.first == 0 && pages.last == SIZE_MAX) return std::move(ahead.mapped());
  return std::make_unique<WorkerPages>(*this, outcome, pages);
}

std::unique_ptr<PageStream> Coordinator::open(const Located& rows, IndexRange pages) {
  const auto [stage, task] = rows.task;
  const std::scoped_lock lock(gate_->mutex);
  throw_error();
  const StageShape& own = tasks().shape(stage);
  if (own.on_head) return stream_of(dispatcher_.pages_on_head(stage), {0, 1});
  if (!rows.writer) return stream_of(std::make_shared<TaskOutput>(*head_.db), {});
  const auto* outcome = tasks().outcome(rows.task);
  if (!outcome || outcome->id != rows.writer) throw PagesGone();
  auto stream = pages_of(*outcome, pages);
  const size_t last = own.is_limited ? 0 : std::min(task + 1 + kStreamsAhead, own.tasks);
  for (size_t later = task + 1; later < last; ++later) {
    const auto* next = tasks().outcome({stage, later});
    if (next && !next->is_on_the_head() && !read_ahead_.contains(next->id))
      read_ahead_.emplace(next->id, pages_of(*next, {0, SIZE_MAX}));
  }
  return stream;
}

void Coordinator::check() {
  const std::scoped_lock lock(gate_->mutex);
  throw_error();
}

bool Coordinator::give(std::span<const AttemptId> writers) {
  const std::scoped_lock lock(gate_->mutex);
  if (!std::ranges::all_of(writers, [&](const AttemptId& id) { return tasks().is_current(id); }))
    return false;
  for (const AttemptId& id : writers) tasks().note_given({id.stage, id.task});
  return true;
}

void Coordinator::note_read(TaskId task) {
  std::unique_lock lock(gate_->mutex);
  tasks().note_read(task);
  if (++read_tasks_ != tasks_to_read_) return;
  lock.unlock();
  preparation_.split_reads().end();  // the query itself ends only when its result is closed
}

void Coordinator::finish_on_head(size_t stage, TaskOutput output, const Meter& meter) {
  std::unique_lock lock(gate_->mutex);
  const Stage own = dispatcher_.stages()[stage];
  const uint64_t carry_bytes = has_workers() ? dispatcher_.orders().carry_bytes(stage) : 0;
  lock.unlock();
  TaskReport report{.rows_scanned = meter.rows_scanned,
                    .rows_in = meter.rows_in,
                    .summaries = summarize(output, own.fragment->types, own.output, 1)};
  report.written = describe_output(output, own.output.partitions, 0, carry_bytes);
  gate_->handle([&](Coordinator&) {
    dispatcher_.finish_on_head(stage, std::make_shared<const TaskOutput>(std::move(output)),
                               std::move(report));
  });
}

double Coordinator::progress() {
  const std::scoped_lock lock(gate_->mutex);
  return dispatcher_.progress(static_cast<double>(read_tasks_) /
                              static_cast<double>(std::max<int64_t>(tasks_to_read_, 1)));
}

std::vector<AttemptRecord> Coordinator::running_attempts() {
  const std::scoped_lock lock(gate_->mutex);
  return dispatcher_.running();
}

std::vector<AttemptRecord> Coordinator::attempts() {
  const std::scoped_lock lock(gate_->mutex);
  return dispatcher_.records();
}

double Coordinator::cpu_seconds() {
  const std::scoped_lock lock(gate_->mutex);
  return dispatcher_.cpu_seconds();
}

void Coordinator::stop_threads() {
  {
    const std::scoped_lock lock(gate_->mutex);
    if (!std::exchange(gate_->coordinator, nullptr)) return;
    dispatcher_.fail(packed(duckdb::InvalidInputException("this query has already ended")));
    advance();
    read_ahead_.clear();
  }
  watcher_ = {};
  helpers_.join();
}

void Coordinator::end() {
  std::unique_lock lock(gate_->mutex);
  const Stages& all = dispatcher_.stages();
  const auto kept =
      static_cast<size_t>(std::ranges::find_if(all, &Stage::is_persisted) - all.begin());
  const bool rests = kept < all.size() && dispatcher_.error().empty() && tasks().was_complete(kept);
  lock.unlock();
  rests ? rest(kept) : stop_threads();
  preparation_.end();
}

}  // namespace scoter
