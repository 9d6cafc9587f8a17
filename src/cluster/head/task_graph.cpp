#include "cluster/head/task_graph.hpp"

namespace scoter {

void TaskGraph::reshape(std::vector<StageShape> shapes) {
  stages_.resize(shapes.size());
  for (size_t stage = 0; stage < shapes.size(); ++stage) {
    StageState& own = stages_[stage];
    if (const size_t tasks = shapes[stage].tasks; own.tasks.size() != tasks) {
      const auto all = std::views::iota(size_t{0}, tasks);
      own = {.tasks = std::vector<Task>(tasks),
             .idle = {all.begin(), all.end()},
             .never_done = tasks,
             .open = tasks};
    }
    own.shape = std::move(shapes[stage]);
    own.readers.clear();
  }
  for (size_t stage = 0; stage < stages_.size(); ++stage) {
    for (const auto& input : shape(stage).inputs)
      stages_[input.stage].readers.push_back({stage, input.gathers});
    for (const size_t source : shape(stage).kept) stages_[source].readers.push_back({stage});
    for (size_t task = 0; task < shape(stage).tasks && !shape(stage).on_head; ++task) {
      size_t& missing = task_of({stage, task}).missing = 0;
      for (const auto& input : shape(stage).inputs) {
        const auto [first, last] = input.gathers ? writers_for({stage, task}, input) : IndexRange();
        for (size_t writer = first; writer < last; ++writer)
          missing += !task_of({input.stage, writer}).is_counted;
      }
      sort_into_ready({stage, task});
    }
  }
  need_all_inputs();
}

IndexRange TaskGraph::writers_for(TaskId reader, const StageShape::Input& input) const {
  const size_t writers = shape(input.stage).tasks;
  return input.gathers ? IndexRange::part(reader.task, shape(reader.stage).tasks, writers)
                       : IndexRange{0, writers};
}

void TaskGraph::set_state(TaskId id, State state, bool was_done) {
  StageState& stage = stages_[id.stage];
  Task& task = task_of(id);
  const auto is_open = [&] {
    return task.state == State::queued || task.state == State::running || !task.was_done;
  };
  stage.done -= task.state == State::done;
  stage.running -= task.state == State::running;
  stage.finished -= task.was_done;
  stage.open -= is_open();
  if (!was_done && (task.was_done || task.state == State::running) && state != State::running)
    task.first_current = task.attempts;
  task.state = state;
  task.was_done = was_done;
  stage.never_done -= was_done && !std::exchange(task.was_ever_done, true);
  stage.done += state == State::done;
  stage.running += state == State::running;
  stage.finished += was_done;
  stage.open += is_open();
  if (state == State::idle) {
    stage.idle.insert(id.task);
  } else {
    stage.idle.erase(id.task);
  }
  sort_into_ready(id);
  if (!task.outcome) return;
  if (state != State::done) {
    held_[task.outcome->worker].erase(id);
    task.outcome.reset();
  }
  count_rows(id);
  tell_gatherers(id);
}

void TaskGraph::sort_into_ready(TaskId id) {
  const Task& task = task_of(id);
  if (task.state == State::queued && task.missing == 0 && !task.is_held) {
    stages_[id.stage].ready.insert(id.task);
  } else {
    stages_[id.stage].ready.erase(id.task);
  }
}

// After enough rows from its first tasks, the reader of a limited stage needs no more.
void TaskGraph::count_rows(TaskId id) {
  StageState& stage = stages_[id.stage];
  if (!stage.shape.enough_rows) return;
  if (id.task < stage.first_tasks) stage.first_rows = stage.first_tasks = 0;
  for (; stage.first_tasks < stage.tasks.size(); ++stage.first_tasks) {
    const auto* own = outcome({id.stage, stage.first_tasks});
    if (!own) break;
    stage.first_rows += own->written.size.rows;
  }
  const bool has_enough = stage.first_rows >= *stage.shape.enough_rows;
  if (std::exchange(stage.has_enough, has_enough) == has_enough) return;
  for (size_t task = 0; task < stage.tasks.size(); ++task) tell_gatherers({id.stage, task});
}

void TaskGraph::tell_gatherers(TaskId id) {
  const bool is_there = is_settled(id);
  if (std::exchange(task_of(id).is_counted, is_there) == is_there) return;
  for (const auto& [stage, gathers] : stages_[id.stage].readers) {
    if (!gathers || shape(stage).on_head) continue;
    const TaskId reader{stage,
                        IndexRange::part_of(id.task, shape(stage).tasks, shape(id.stage).tasks)};
    is_there ? --task_of(reader).missing : ++task_of(reader).missing;
    sort_into_ready(reader);
  }
}

void TaskGraph::want(size_t stage, IndexRange tasks) {
  const std::set<size_t>& idle = stages_[stage].idle;
  for (auto next = idle.lower_bound(tasks.first); next != idle.end() && *next < tasks.last;)
    need({stage, *next++});
}

void TaskGraph::need(TaskId id) {
  if (task_of(id).state != State::idle) return;
  task_of(id).was_read = false;
  set_state(id, State::queued, task_of(id).was_done);
  need_inputs(id);
}

// The head asks for the inputs of its own stages as it reads them.
void TaskGraph::need_inputs(TaskId id) {
  if (shape(id.stage).on_head) return;
  for (const auto& input : shape(id.stage).inputs) want(input.stage, writers_for(id, input));
  for (const size_t earlier : shape(id.stage).after) {
    if (std::exchange(stages_[earlier].is_awaited, true)) continue;
    for (size_t task = 0; task < shape(earlier).tasks; ++task) {
      if (!task_of({earlier, task}).was_ever_done) need({earlier, task});
    }
  }
}

void TaskGraph::need_all_inputs() {
  for (size_t stage = 1; stage < stages_.size(); ++stage) {
    for (size_t task = 0; task < shape(stage).tasks; ++task) {
      if (task_of({stage, task}).state == State::queued) need_inputs({stage, task});
    }
  }
}

void TaskGraph::note_computed(size_t stage) {
  stages_[stage].is_computed = true;
  release_inputs({stage, 0});
}

bool TaskGraph::is_complete(size_t stage) const {
  return stages_[stage].done == shape(stage).tasks || stages_[stage].has_enough;
}

bool TaskGraph::is_over(size_t stage) const {
  return shape(stage).on_head ? stages_[stage].is_computed : stages_[stage].open == 0;
}

bool TaskGraph::has_inputs(size_t stage) const {
  const StageState& own = stages_[stage];
  if (own.shape.on_head) return own.is_computed;
  return !own.has_enough &&
         std::ranges::all_of(own.shape.after, [&](size_t other) { return was_complete(other); }) &&
         std::ranges::all_of(own.shape.inputs, [&](const StageShape::Input& input) {
           return input.gathers || is_complete(input.stage);
         });
}

AttemptId TaskGraph::start(TaskId id) {
  Task& task = task_of(id);
  if (task.was_done && shape(id.stage).repeats == Repeats::nothing) {
    const bool had_readers = discard_readers(id);
    set_state(id, State::queued, false);
    if (had_readers) need_all_inputs();
  }
  set_state(id, State::running, task.was_done);
  return {id.stage, id.task, task.attempts++};
}

// A task is about to give other rows than before. If some of its readers kept the old ones, a row
// could be counted twice or not at all. Gives whether there were any.
bool TaskGraph::discard_readers(TaskId id) {
  if (task_of(id).is_given) {
    throw duckdb::IOException(
        "A worker was lost after rows of stage %d had been passed on, and they would come out "
        "differently a second time. Run the query again",
        id.stage);
  }
  bool had_readers = false;
  for (const auto& [stage, gathers] : stages_[id.stage].readers) {
    if (shape(stage).on_head || stages_[stage].finished + stages_[stage].running == 0) continue;
    const size_t tasks = shape(stage).tasks;
    const size_t first = gathers ? IndexRange::part_of(id.task, tasks, shape(id.stage).tasks) : 0;
    for (size_t number = first; number < (gathers ? first + 1 : tasks); ++number) {
      const TaskId reader{stage, number};
      const Task& task = task_of(reader);
      if (!task.was_done && task.state != State::running) continue;
      had_readers = true;
      if (task.was_done) discard_readers(reader);
      if (task.state == State::running) discarded_.push_back(reader);
      const bool is_wanted = task.state == State::running || task.state == State::queued;
      release(reader);
      set_state(reader, is_wanted ? State::queued : State::idle, false);
    }
  }
  return had_readers;
}

bool TaskGraph::is_current(const AttemptId& id) const {
  const Task& task = task_of({id.stage, id.task});
  return task.was_done && id.attempt >= task.first_current;
}

void TaskGraph::finish(TaskOutcome outcome) {
  const TaskId id{outcome.id.stage, outcome.id.task};
  if (!outcome.is_on_the_head()) held_[outcome.worker].insert(id);
  task_of(id).outcome = std::make_unique<const TaskOutcome>(std::move(outcome));
  ++stages_[id.stage].version;
  set_state(id, State::done, true);
  if (!shape(id.stage).on_head) release_inputs(id);
  if (is_unneeded(id)) release(id);  // its readers got by with its earlier pages
}

// A limited stage keeps its few pages, because its other tasks are skipped for them.
bool TaskGraph::is_unneeded(TaskId id) const {
  const auto& readers = stages_[id.stage].readers;
  if (shape(id.stage).is_limited) return false;
  if (readers.size() != 1 || is_over(readers[0].stage))
    return std::ranges::all_of(readers, [&](const auto& own) { return is_over(own.stage); });
  const StageShape& reader = shape(readers[0].stage);
  if (reader.on_head) return task_of(id).was_read;
  if (!readers[0].gathers) return false;
  const Task& gatherer = task_of(
      {readers[0].stage, IndexRange::part_of(id.task, reader.tasks, shape(id.stage).tasks)});
  return gatherer.was_done && (gatherer.state == State::done || gatherer.state == State::idle);
}

void TaskGraph::finish_empty(TaskId id) {
  finish({.id = {id.stage, id.task, task_of(id).attempts++},
          .written = {.carried = std::vector<SentPage>()}});
}

void TaskGraph::queue_again(TaskId id, bool is_held) {
  task_of(id).is_held = is_held;
  set_state(id, State::queued, task_of(id).was_done);
  need_inputs(id);
}

void TaskGraph::let_go(TaskId id) {
  task_of(id).is_held = false;
  sort_into_ready(id);
}

void TaskGraph::lose(size_t worker) {
  for (const TaskId id : std::exchange(held_[worker], {})) set_state(id, State::idle, true);
  need_all_inputs();
}

void TaskGraph::keep_only(std::optional<size_t> kept) {
  for (size_t stage = 1; stage < stages_.size(); ++stage) {
    stages_[stage].is_awaited = false;
    for (size_t task = 0; task < shape(stage).tasks; ++task) {
      const Task& own = task_of({stage, task});
      if (stage != kept) release({stage, task});
      if (own.state != State::done) set_state({stage, task}, State::idle, own.was_done);
    }
  }
}

bool TaskGraph::may_move(TaskId id) const {
  const StageShape& own = shape(id.stage);
  return !task_of(id).was_moved && own.may_run_twice && own.repeats != Repeats::nothing &&
         !own.retries_together;
}

void TaskGraph::move(std::span<const TaskId> tasks) {
  for (const TaskId id : tasks) {
    Task& task = task_of(id);
    task.was_moved = true;
    task.moved_from = {task.outcome->worker, task.outcome->id};
    set_state(id, State::idle, true);
    need(id);
  }
}

void TaskGraph::release(TaskId id) {
  Task& task = task_of(id);
  if (const auto old = std::exchange(task.moved_from, std::nullopt)) freed_.push_back(*old);
  if (!task.outcome) return;
  if (!task.outcome->is_on_the_head()) freed_.push_back({task.outcome->worker, task.outcome->id});
  set_state(id, State::idle, true);
}

// One that many read is freed as a whole, so its first task tells for all.
void TaskGraph::release_inputs(TaskId reader) {
  auto inputs = shape(reader.stage).inputs;
  for (const size_t source : shape(reader.stage).kept) inputs.push_back({source});
  for (const auto& input : inputs) {
    const bool is_own = input.gathers && stages_[input.stage].readers.size() == 1;
    const auto [first, last] = writers_for(reader, {input.stage, is_own});
    if (first == last || !is_unneeded({input.stage, first})) continue;
    for (size_t task = first; task < last; ++task) release({input.stage, task});
  }
}

void TaskGraph::note_read(TaskId id) {
  task_of(id).was_read = true;
  if (is_unneeded(id)) release(id);
}

}  // namespace scoter
