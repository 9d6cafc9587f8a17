#include "cluster/head/schedule.hpp"

namespace scoter {
namespace {

bool gathers(const Read& read) { return read.kind == Exchange::Kind::gather; }

// Each step of a recursion reads its inputs anew.
bool reads_repeatedly(const Stage& stage) {
  bool recurs = false;
  for_each_node(stage.fragment, [&](const Plan& node) {
    const auto* head = node->as<Head>();
    recurs |= head && head->type == LogicalOperatorType::LOGICAL_RECURSIVE_CTE;
  });
  return recurs;
}

}  // namespace

Schedule::Schedule(const Stages& stages, size_t workers, bool keeps_insertion_order)
    : stages_(stages), keeps_insertion_order_(keeps_insertion_order), workers_(workers) {
  follow_stages();
}

void Schedule::follow_stages() {
  const Stages& stages = stages_;
  progress_.resize(stages.size());
  for (size_t i = 0; i < stages.size(); ++i) {
    const size_t tasks = stages[i].tasks;
    if (progress_[i].tasks.size() != tasks)
      progress_[i] = {
          .tasks = std::vector<Task>(tasks), .idle = tasks, .never_done = tasks, .open = tasks};
    progress_[i].readers.clear();
  }
  const auto order = producers_first(stages);
  for (const size_t i : order) {
    // The head keeps its own pages to the end, so they never differ.
    progress_[i].repeats =
        stages[i].on_head ? Repeats::order : what_repeats(stages[i], keeps_insertion_order_);
    for (const Read& read : stages[i].reads) {
      auto& readers = progress_[read.stage].readers;
      readers.insert(readers.end(), stages[i].on_head && reads_repeatedly(stages[i]) ? 2 : 1,
                     {i, read});
    }
  }
  for (const size_t i : order) {
    Progress& own = progress_[i];
    own.retries_together = false;
    for (const Consumer& reader : own.readers) {
      // A split hands out rows by their position.
      if (reader.read.kind == Exchange::Kind::split && own.repeats != Repeats::order)
        own.repeats = Repeats::nothing;
    }
    for (const Read& read : stages[i].reads) {
      own.retries_together |= !stages[i].on_head && (progress_[read.stage].retries_together ||
                                                     repeats(read.stage) == Repeats::nothing);
    }
  }
  need_all_inputs();
}

void Schedule::set_state(TaskId id, State state, bool was_done) {
  Progress& progress = progress_[id.stage];
  Task& task = task_of(id);
  const auto is_open = [&] {
    return task.state == State::queued || task.state == State::running || !task.was_done;
  };
  const bool had_pages = task.state == State::done;
  progress.idle -= task.state == State::idle;
  progress.done -= task.state == State::done;
  progress.open -= is_open();
  task.state = state;
  task.was_done = was_done;
  progress.never_done -= was_done && !std::exchange(task.was_ever_done, true);
  progress.has_begun |= state == State::running;
  progress.idle += state == State::idle;
  progress.done += state == State::done;
  progress.open += is_open();
  if (state == State::queued)
    progress.queue.insert(id.task);
  else
    progress.queue.erase(id.task);
  if (state != State::done) task.result.reset();
  task.share_done = was_done ? 1 : 0;
  if (had_pages || state == State::done) count_rows(id.stage);
}

// After enough rows from its first tasks, the reader of a limited stage needs no more.
void Schedule::count_rows(size_t stage) {
  if (!stages_[stage].is_limited() || !stages_[stage].output.merge_order.empty()) return;
  uint64_t rows = 0;
  for (const Task& task : progress_[stage].tasks) {
    if (!task.result) break;
    for (const auto& partition : task.result->report.partitions) rows += partition.rows;
  }
  progress_[stage].has_enough =
      rows >= stages_[stage].fragment->as<Limit>()->limit.value_or(UINT64_MAX);
}

std::vector<Slice> Schedule::inputs_of(TaskId id, const Read& read) const {
  return slices_for(read, stages_[read.stage].tasks, id.task, stages_[id.stage]);
}

void Schedule::want(size_t stage, size_t first, size_t last) {
  for (size_t task = first; task < std::min(last, stages_[stage].tasks); ++task)
    need({stage, task});
}

// The head runs its own stages, and asks for their inputs as it reads them.
void Schedule::need(TaskId id) {
  const Task& task = task_of(id);
  if (task.state != State::idle || stages_[id.stage].on_head) return;
  set_state(id, State::queued, task.was_done);
  need_inputs(id);
}

void Schedule::need_inputs(TaskId id) {
  for (const Read& read : stages_[id.stage].reads) {
    if (progress_[read.stage].idle == 0) continue;
    if (gathers(read)) {
      for (const Slice slice : inputs_of(id, read)) need({read.stage, slice.task});
    } else {
      want(read.stage, 0, SIZE_MAX);
    }
  }
  for (const size_t earlier : stages_[id.stage].after) {
    for (size_t task = 0; progress_[earlier].idle > 0 && task < stages_[earlier].tasks; ++task) {
      if (!progress_[earlier].tasks[task].was_ever_done) need({earlier, task});
    }
  }
}

void Schedule::need_all_inputs() {
  for (size_t stage = 1; stage < stages_.size(); ++stage) {
    for (const size_t task : progress_[stage].queue) need_inputs({stage, task});
  }
}

bool Schedule::is_settled(TaskId task) const {
  return progress_[task.stage].has_enough || result(task);
}

const Schedule::Attempt* Schedule::result(TaskId task) const {
  const auto& own = progress_[task.stage].tasks[task.task].result;
  return own ? &*own : nullptr;
}

bool Schedule::is_ready(TaskId id) const {
  if (!std::ranges::all_of(stages_[id.stage].after,
                           [&](size_t stage) { return was_complete(stage); }))
    return false;
  return std::ranges::all_of(stages_[id.stage].reads, [&](const Read& read) {
    const Progress& producer = progress_[read.stage];
    if (producer.done == producer.tasks.size() || producer.has_enough) return true;
    return gathers(read) && std::ranges::all_of(inputs_of(id, read), [&](Slice slice) {
             return result({read.stage, slice.task}) != nullptr;
           });
  });
}

bool Schedule::has_workers_left() const { return !std::ranges::all_of(workers_, &Place::is_lost); }

bool Schedule::takes_tasks(size_t worker) const {
  const auto is_leaving = [](const Place& place) { return place.is_lost || place.is_draining; };
  return !workers_[worker].is_lost &&
         (!workers_[worker].is_draining || std::ranges::all_of(workers_, is_leaving));
}

// In a stage as wide as the cluster, worker n runs task n. That spreads the work, and a task finds
// the same partition of the stage before it on its own worker. Other tasks go to the least busy.
std::optional<size_t> Schedule::task_for(size_t stage, size_t worker) const {
  const Progress& progress = progress_[stage];
  if (progress.queue.empty() || progress.has_enough) return std::nullopt;
  const auto now = Clock::now();
  const auto may_start = [&](size_t task) {
    return progress.tasks[task].not_before <= now && is_ready({stage, task});
  };
  const auto is_pinned = [&](size_t task) {
    return progress.tasks.size() >= workers_.size() && task < workers_.size() && takes_tasks(task);
  };
  if (is_pinned(worker) && progress.queue.contains(worker) && may_start(worker)) return worker;
  for (size_t other = 0; other < workers_.size(); ++other) {
    if (workers_[other].running < workers_[worker].running && takes_tasks(other))
      return std::nullopt;
  }
  const bool are_alike = std::ranges::none_of(stages_[stage].reads, gathers);
  if (are_alike && !is_ready({stage, 0})) return std::nullopt;
  const auto found = std::ranges::find_if(
      progress.queue, [&](size_t task) { return !is_pinned(task) && may_start(task); });
  return found == progress.queue.end() ? std::nullopt : std::optional(*found);
}

std::optional<AttemptId> Schedule::start(size_t worker) {
  if (!takes_tasks(worker)) return std::nullopt;
  for (size_t stage = 1; stage < stages_.size(); ++stage) {
    const auto number = task_for(stage, worker);
    if (!number) continue;
    const TaskId id{stage, *number};
    Task& task = task_of(id);
    if (task.was_done && repeats(stage) == Repeats::nothing) {
      discard_readers(id);
      set_state(id, State::queued, false);
      need_all_inputs();
    }
    set_state(id, State::running, task.was_done);
    ++workers_[worker].running;
    return AttemptId{stage, *number, task.attempts++};
  }
  return std::nullopt;
}

// A task is about to give other rows than before. If some of its readers kept the old ones, a row
// could be counted twice or not at all.
void Schedule::discard_readers(TaskId id) {
  if (task_of(id).is_given) {
    throw duckdb::IOException(
        "A worker was lost after rows of stage %d had been passed on, and they would come out "
        "differently a second time. Run the query again",
        id.stage);
  }
  for (const auto& [stage, read] : progress_[id.stage].readers) {
    if (stages_[stage].on_head) continue;
    for (size_t number = 0; number < stages_[stage].tasks; ++number) {
      const TaskId reader{stage, number};
      const Task& task = task_of(reader);
      if (!task.was_done && task.state != State::running) continue;
      if (gathers(read) && std::ranges::count(inputs_of(reader, read), id.task, &Slice::task) == 0)
        continue;
      if (task.was_done) discard_readers(reader);
      const bool is_wanted = task.state == State::running || task.state == State::queued;
      release(reader);
      set_state(reader, is_wanted ? State::queued : State::idle, false);
    }
  }
}

bool Schedule::is_current(const AttemptId& id) const {
  const Task& task = task_of(id);
  return task.attempts == id.attempt + 1 && task.was_done;
}

void Schedule::note_progress(const AttemptId& id, double done) {
  Task& task = progress_[id.stage].tasks[id.task];
  if (task.state == State::running) task.share_done = std::max(task.share_done, done);
}

void Schedule::finish(Attempt attempt) {
  const TaskId id{attempt.id.stage, attempt.id.task};
  Task& task = task_of(id);
  if (attempt.worker) {
    Place& place = workers_[*attempt.worker];
    if (place.is_lost) {
      retry(attempt.id, *attempt.worker, {}, task.alone);
      return;
    }
    --place.running;
    if (task.state != State::running || task.attempts != attempt.id.attempt + 1) {
      place.released.push_back(attempt.id);  // it was discarded while it ran
      return;
    }
  } else {
    task.attempts = 1;
  }
  task.result = std::move(attempt);
  set_state(id, State::done, true);
  release_inputs(id);
}

void Schedule::retry(const AttemptId& id, size_t worker, Clock::time_point not_before, bool alone) {
  --workers_[worker].running;
  Task& task = task_of(TaskId{id.stage, id.task});
  if (task.state != State::running || task.attempts != id.attempt + 1) return;
  task.not_before = not_before;
  task.alone |= alone;
  set_state({id.stage, id.task}, State::queued, task.was_done);
  need_inputs({id.stage, id.task});
}

void Schedule::lose(size_t worker) {
  workers_[worker].is_lost = true;
  for (size_t stage = 1; stage < stages_.size(); ++stage) {
    for (size_t task = 0; task < stages_[stage].tasks; ++task) {
      const Attempt* attempt = result({stage, task});
      if (attempt && attempt->worker == worker) set_state({stage, task}, State::idle, true);
    }
  }
  need_all_inputs();
}

void Schedule::release(TaskId id) {
  const Attempt* attempt = result(id);
  if (!attempt || !attempt->worker) return;
  workers_[*attempt->worker].released.push_back(attempt->id);
  set_state(id, State::idle, true);
}

// A limited stage keeps its few pages, because its other tasks are skipped for them.
void Schedule::release_inputs(TaskId reader) {
  for (const Read& read : stages_[reader.stage].reads) {
    const auto& readers = progress_[read.stage].readers;
    if (stages_[read.stage].is_limited()) continue;
    if (readers.size() == 1 && gathers(read)) {
      for (const Slice slice : inputs_of(reader, read)) release({read.stage, slice.task});
    } else if (std::ranges::all_of(readers, [&](const Consumer& other) {
                 return progress_[other.stage].open == 0;
               })) {
      for (size_t task = 0; task < stages_[read.stage].tasks; ++task) release({read.stage, task});
    }
  }
}

void Schedule::note_read(TaskId task) {
  if (progress_[task.stage].readers.size() == 1 && !stages_[task.stage].is_limited()) release(task);
}

// Each stage counts for the same, since nothing tells yet how long a later one takes.
double Schedule::progress() const {
  double done = 0;
  for (const Progress& stage : progress_ | std::views::drop(1)) {
    done += stage.tasks.empty();
    for (const Task& task : stage.tasks)
      done += task.share_done / static_cast<double>(stage.tasks.size());
  }
  return done / static_cast<double>(std::max<size_t>(progress_.size() - 1, 1));
}

}  // namespace scoter
