#include "cluster/head/schedule.hpp"

namespace scoter {
namespace {

constexpr double kLookSeconds = 0.01;
constexpr size_t kMostSecondAttempts = 2;  // of one task
// An attempt with no others beside it is late if its worker gets less of a core than this.
constexpr double kStarvedCores = 0.25;
constexpr size_t kMostLoneAttempts = 2;

// A worker counts as slow once it has lost to one that was so many times faster.
constexpr double kSlowFactor = 5;
constexpr double kLeastSlowSeconds = 10;
constexpr double kLeastWaitToMove = 0.5;

}  // namespace

Schedule::Schedule(std::vector<StageShape> shapes, std::span<const size_t> worker_threads,
                   size_t first_turn)
    : graph_(std::move(shapes)), slots_(worker_threads, first_turn), runs_(graph_.stages()) {}

void Schedule::open(size_t stage, size_t busy) { runs_[stage].busy = busy; }

std::optional<Schedule::Step> Schedule::next(double now) {
  runs_.resize(graph_.stages());
  while (!delayed_.empty() && delayed_.begin()->first <= now)
    graph_.let_go(delayed_.extract(delayed_.begin()).mapped());
  for (size_t stage = 1; steps_.empty() && stage < graph_.stages(); ++stage) {
    if (graph_.ready(stage).empty() || !graph_.has_inputs(stage)) continue;
    const auto busy = runs_[stage].busy;
    if (busy && *graph_.ready(stage).rbegin() >= *busy) {
      graph_.finish_empty({stage, *graph_.ready(stage).rbegin()});
      stage = 0;  // one before it may have waited for that
      continue;
    }
    std::ranges::move(graph_.take_freed(), std::back_inserter(steps_));
    if (!steps_.empty()) break;  // so that a worker frees memory before it needs more
    if (auto step = next_of(stage, now)) return step;
  }
  std::ranges::move(graph_.take_freed(), std::back_inserter(steps_));
  if (steps_.empty()) return second_attempt(now);
  const Step step = steps_.back();
  steps_.pop_back();
  return step;
}

// A worker that is free takes its own next task, or else the first one of another's.
std::optional<Schedule::Step> Schedule::next_of(size_t stage, double now) {
  const std::set<size_t>& ready = graph_.ready(stage);
  const auto best = slots_.best(ready.size());
  if (!best) return std::nullopt;
  const auto busy = runs_[stage].busy;
  if (!busy) return Opening{stage};
  const bool is_in_turn = graph_.shape(stage).streams && *busy > slots_.count();
  const size_t at_home = is_in_turn ? 0 : *busy;
  const size_t first = *ready.begin();
  if (const auto home = slots_.home_of(first, at_home);
      home && slots_.may_take(*home, ready.size()))
    return start({stage, first}, *home, now);
  const IndexRange own = slots_.tasks_of(*best, at_home);
  const auto found = ready.lower_bound(own.first);
  return start({stage, found != ready.end() && own.contains(*found) ? *found : first}, *best, now);
}

Schedule::Start Schedule::start(TaskId id, size_t worker, double now) {
  const AttemptId attempt = graph_.start(id);
  for (const TaskId reader : graph_.take_discarded()) {
    for (const AttemptId& own : attempts_that_count(reader))
      withdraw(own, Withdrawal::Cause::input_changed);
  }
  live_[attempt] = {.worker = worker, .started = now};
  slots_.enter(worker);
  ++runs_[id.stage].running;
  return {attempt, worker, alone_.contains(id)};
}

// Only a worker that has nothing else to do takes one.
std::optional<Schedule::Start> Schedule::second_attempt(double now) {
  if (now >= next_look_) {
    next_look_ = now + kLookSeconds;
    slots_.forgive(now);
    late_.clear();
    for (auto own = live_.rbegin(); slots_.best(0) && own != live_.rend(); ++own) {
      if (is_late(own->first, own->second, now)) late_.push_back(own->first);
    }
  }
  while (!late_.empty()) {
    const AttemptId late = late_.back();
    late_.pop_back();
    const TaskId id{late.stage, late.task};
    if (!counts(late) || has_a_rival(late) || alone_.contains(id) || !graph_.has_inputs(id))
      continue;
    const auto worker = slots_.idle_besides(live_[late].worker);
    if (worker && second_attempts_[id]++ < kMostSecondAttempts) return start(id, *worker, now);
  }
  return std::nullopt;
}

bool Schedule::is_late(const AttemptId& id, const Live& live, double now) const {
  const StageShape& shape = graph_.shape(id.stage);
  if (live.is_withdrawn || !shape.may_run_twice) return false;
  const double seconds = now - live.started;
  const bool is_known_as_slow = slots_.is_slow(live.worker);
  if (!is_known_as_slow && seconds < Pace::kLeastSeconds) return false;
  const StageRun& run = runs_[id.stage];
  if (run.pace.finished() >= run.running) return run.pace.is_late(seconds, live.cores);
  return is_known_as_slow || (shape.only_computes && live_.size() <= kMostLoneAttempts &&
                              live.cores.value_or(1) < kStarvedCores);
}

std::vector<AttemptId> Schedule::attempts_that_count(TaskId id) const {
  std::vector<AttemptId> found;
  const auto end = live_.lower_bound({id.stage, id.task + 1});
  for (auto own = live_.lower_bound({id.stage, id.task}); own != end; ++own) {
    if (!own->second.is_withdrawn) found.push_back(own->first);
  }
  return found;
}

bool Schedule::counts(const AttemptId& id) const {
  const auto found = live_.find(id);
  return found != live_.end() && !found->second.is_withdrawn;
}

void Schedule::withdraw(const AttemptId& id, Withdrawal::Cause cause) {
  live_.at(id).is_withdrawn = true;
  --runs_[id.stage].running;
  steps_.emplace_back(Withdrawal{id, cause});
}

void Schedule::note_progress(const AttemptId& id, double done, std::optional<double> cores) {
  if (!counts(id)) return;
  Live& live = live_[id];
  live.done = std::max(live.done, done);
  live.cores = cores;
}

std::optional<Schedule::Live> Schedule::end(const AttemptId& id, double now) {
  const auto entry = live_.extract(id);
  if (!entry) return std::nullopt;
  slots_.leave(entry.mapped().worker, now - entry.mapped().started);
  runs_[id.stage].running -= !entry.mapped().is_withdrawn;
  return entry.mapped();
}

void Schedule::finish(const AttemptId& id, Written written, std::string error, double now) {
  const auto live = end(id, now);
  if (!live) return;
  TaskOutcome outcome{id, live->worker, std::move(written), std::move(error)};
  if (live->is_withdrawn) {
    if (!outcome.is_on_the_head()) steps_.emplace_back(TaskGraph::Freed{live->worker, id});
    return;
  }
  const double seconds = live->is_skipped ? 0 : now - live->started;
  for (const AttemptId& loser : attempts_that_count({id.stage, id.task})) {
    const Live& other = live_[loser];
    const double whole = 2 * (now - other.started);  // a guess
    if (loser < id && seconds > 0 && whole > kSlowFactor * seconds)
      slots_.note_slow(other.worker, whole / seconds, now + std::max(kLeastSlowSeconds, whole));
    withdraw(loser, Withdrawal::Cause::overtaken);
  }
  if (seconds > 0) runs_[id.stage].pace.note_finished(seconds, live->cores);
  graph_.finish(std::move(outcome));
}

void Schedule::fail(const AttemptId& id, double now, double delay, bool alone) {
  const auto live = end(id, now);
  const TaskId task{id.stage, id.task};
  if (!live || live->is_withdrawn || !attempts_that_count(task).empty()) return;
  if (alone) alone_.insert(task);
  if (delay > 0) delayed_.emplace(now + delay, task);
  graph_.queue_again(task, delay > 0);
}

void Schedule::lose(size_t worker, double now) {
  slots_.lose(worker);
  graph_.lose(worker);
  std::vector<AttemptId> there;
  for (const auto& [id, live] : live_) {
    if (live.worker == worker) there.push_back(id);
  }
  for (const AttemptId& id : there) {
    // It may be the cause, and mustn't take two more workers with it.
    if (counts(id)) second_attempts_[{id.stage, id.task}] = kMostSecondAttempts;
    fail(id, now, 0, false);
  }
}

void Schedule::rest(std::optional<size_t> kept) {
  for (const AttemptId& id : std::views::keys(live_)) {
    if (counts(id)) withdraw(id, Withdrawal::Cause::overtaken);
  }
  graph_.keep_only(kept);
}

void Schedule::note_wait(const AttemptId& id, size_t holder, double seconds, double now) {
  if (!counts(id) || seconds < kLeastWaitToMove) return;
  std::set<size_t> inputs;
  for (const auto& input : graph_.shape(id.stage).inputs) inputs.insert(input.stage);
  move_pages(holder, inputs, seconds, now);
  const auto moved = moved_at_.find(holder);
  const double started = live_[id].started;
  const auto has_moved = [&](const auto& own) {
    return inputs.contains(own.first) && own.second > started;
  };
  // One that has mostly worked would lose more than it has waited.
  if (moved == moved_at_.end() || std::ranges::none_of(moved->second, has_moved) ||
      2 * seconds < now - started)
    return;
  withdraw(id, Withdrawal::Cause::input_moved);
  const TaskId task{id.stage, id.task};
  if (attempts_that_count(task).empty()) graph_.queue_again(task, false);
}

void Schedule::note_wait(size_t stage, size_t holder, double seconds, double now) {
  if (seconds >= kLeastWaitToMove) move_pages(holder, {stage}, seconds, now);
}

// Nobody knows how long the wait will go on. Giving up once it has cost more than the alternative
// keeps the loss within a small factor either way.
void Schedule::move_pages(size_t holder, const std::set<size_t>& stages, double waited,
                          double now) {
  // If many seem to stall, it is their readers' link that is slow.
  const bool are_many = !moved_at_.contains(holder) && 4 * moved_at_.size() >= slots_.count();
  if (are_many || !slots_.has_a_good_one_besides(holder)) return;
  std::vector<TaskId> tasks;
  std::ranges::copy_if(graph_.held_by(holder), std::back_inserter(tasks),
                       [&](TaskId id) { return stages.contains(id.stage) && graph_.may_move(id); });
  if (tasks.empty() || waited < 2 * seconds_to_redo(tasks)) return;
  slots_.rest(holder, now + std::max(kLeastSlowSeconds, waited));
  for (const TaskId id : tasks) moved_at_[holder][id.stage] = now;
  graph_.move(tasks);
}

// With all the earlier stages whose pages have been freed.
double Schedule::seconds_to_redo(std::span<const TaskId> tasks) const {
  const auto shares = static_cast<double>(slots_.shares());
  std::set<size_t> seen;
  double seconds = 0;
  const std::function<void(size_t, double)> add = [&](size_t stage, double work) {
    if (!seen.insert(stage).second) return;
    seconds += std::max(runs_[stage].pace.usual_seconds(), work / shares);
    for (const auto& input : graph_.shape(stage).inputs) {
      if (!graph_.is_complete(input.stage))
        add(input.stage, input.gathers ? 0 : runs_[input.stage].pace.total_seconds());
    }
  };
  for (const TaskId id : tasks)
    add(id.stage, runs_[id.stage].pace.usual_seconds() * static_cast<double>(tasks.size()));
  return seconds;
}

// Each stage counts for the same, since nothing tells yet how long a later one takes.
Schedule::Times Schedule::times(size_t stage, double now) const {
  if (stage >= runs_.size()) return {};
  Times times{runs_[stage].pace.finished(), runs_[stage].pace.total_seconds()};
  std::optional<size_t> last;
  for (auto own = live_.lower_bound({stage}); own != live_.end() && own->first.stage == stage;
       ++own) {
    const auto& [id, live] = *own;
    if (!live.is_withdrawn && std::exchange(last, id.task) != id.task)
      times.running.emplace_back(now - live.started, live.done);
  }
  return times;
}

}  // namespace scoter
