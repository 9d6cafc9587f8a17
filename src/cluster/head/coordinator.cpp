#include "cluster/head/coordinator.hpp"

#include "base/random_name.hpp"
#include "cluster/head/source_ranges.hpp"
#include "cluster/protocol/task_error.hpp"
#include "plan/wire.hpp"
#include "sources/databases/read/split_reads.hpp"

namespace scoter {
namespace {

// Interrupting only sets a flag, which a query that waits for workers would never look at. A
// task's delay ends on the same beat.
constexpr std::chrono::milliseconds kInterruptCheck{50};

// A second task fills the cores that the first leaves idle while it starts and ends.
size_t slots_of(const Member& member) { return member.threads > 1 ? 2 : 1; }

// Tasks for each worker that may run ahead of the head's reading. That bounds the pages of a huge
// result, and the work that a LIMIT throws away.
constexpr size_t kTasksAhead = 3;

std::string packed(const std::exception& exception) {
  const duckdb::ErrorData error(exception);
  return duckdb::StringUtil::ExceptionToJSONMap(error.Type(), error.RawMessage(),
                                                error.ExtraInfo());
}

// Without the parts that grow with the rows, or with the count of tasks.
TaskReport for_the_record(TaskReport report) {
  PartitionSize all;
  for (const auto& [pages, rows, bytes] : report.partitions)
    all = {all.pages + pages, all.rows + rows, all.bytes + bytes};
  report.partitions = std::vector(1, all);
  report.page_rows = {};
  report.summaries = {};
  return report;
}

bool keeps_insertion_order(const Environment& environment) {
  const auto found = std::ranges::find(environment.settings, "preserve_insertion_order",
                                       &Environment::Setting::name);
  return found->value.ToString() == "true";
}

}  // namespace

Coordinator::Coordinator(Stages stages, Cluster cluster, RunOptions options, ClientContext& head)
    : stages_(prepare_to_adapt(std::move(stages), options.tuning)),
      environment_(capture_environment(head)),
      credentials_(head, stages_),
      cluster_(std::move(cluster)),
      options_(options),
      query_(random_name()),
      head_(head),
      peers_(cluster_.members.size()),
      split_reads_(std::make_shared<SplitReads>(head)),
      schedule_(stages_, cluster_.members.size(), keeps_insertion_order(environment_)),
      adaptive_(stages_, schedule_, options.tuning) {
  for (const Stage& stage : stages_) split_reads_->expect(stage.fragment);
}

Stages Coordinator::stages() {
  const std::scoped_lock lock(mutex_);
  return stages_;
}

bool Coordinator::is_ready(size_t stage, size_t first, size_t last,
                           const duckdb::InterruptState& waker) {
  const std::scoped_lock lock(mutex_);
  if (!error_.empty()) throw_packed(error_);
  if (threads_.empty()) start_threads();
  schedule_.want(stage, first, std::max(last, first + (kTasksAhead * cluster_.members.size())));
  changed_.notify_all();
  if (std::ranges::all_of(std::views::iota(first, last),
                          [&](size_t task) { return schedule_.is_settled({stage, task}); }))
    return true;
  readers_.push_back(waker);
  return false;
}

Location Coordinator::await(size_t stage, Slice slice, uint64_t skipped,
                            std::vector<uint32_t>* page_rows) {
  std::unique_lock lock(mutex_);
  while (error_.empty() && !schedule_.is_settled({stage, slice.task})) {
    schedule_.want(stage, slice.task, slice.task + 1);
    changed_.notify_all();
    changed_.wait_for(lock, kInterruptCheck);
  }
  if (!error_.empty()) throw_packed(error_);
  Location location = locate(stage, slice);
  if (!location.error.empty()) throw_packed(location.error);
  const auto* attempt = schedule_.result({stage, slice.task});
  if (attempt && page_rows) *page_rows = attempt->report.page_rows;
  if (attempt && skipped > 0)
    location.range =
        RowRange::of(attempt->report.page_rows, skipped, std::max(skipped, location.size.rows));
  return location;
}

std::unique_ptr<PageStream> Coordinator::open(const Location& location) {
  if (location.pages() == 0) return stream_of(std::make_shared<Partition>());
  if (const size_t stage = location.key.writer.stage; stages_[stage].on_head) {
    const std::scoped_lock lock(mutex_);
    return stream_of(head_outputs_.at(stage)[location.key.partition]);
  }
  return std::ranges::find(cluster_.members, location.worker, &Member::name)
      ->worker->fetch({query_, {location}, options_.tuning.features.compression},
                      stop_.get_token());
}

void Coordinator::note_lost(const std::string& worker, const Unreachable& error) {
  const std::scoped_lock lock(mutex_);
  lose(worker, packed(error));
  changed_.notify_all();
}

void Coordinator::check() {
  const std::scoped_lock lock(mutex_);
  if (!error_.empty()) throw_packed(error_);
}

bool Coordinator::give(std::span<const AttemptId> writers) {
  const std::scoped_lock lock(mutex_);
  if (!std::ranges::all_of(writers, [&](const AttemptId& id) { return schedule_.is_current(id); }))
    return false;
  for (const AttemptId& id : writers) schedule_.note_given({id.stage, id.task});
  return true;
}

void Coordinator::note_read(TaskId task) {
  std::unique_lock lock(mutex_);
  schedule_.note_read(task);
  changed_.notify_all();
  ++slices_read_;
  if (!has_read_all()) return;
  lock.unlock();
  split_reads_->end();  // the query itself ends only when its result is closed
}

bool Coordinator::has_read_all() const {
  size_t slices = 0;
  for (const Stage& stage : stages_) {
    for (const Read& read : stage.reads)
      slices += stage.on_head ? stages_[read.stage].tasks * read.partitions : 0;
  }
  return slices_read_ == slices;
}

double Coordinator::progress() {
  const std::scoped_lock lock(mutex_);
  return schedule_.progress();
}

void Coordinator::start_threads() {
  threads_.emplace_back([this] { watch(stop_.get_token()); });
  for (size_t worker = 0; worker < cluster_.members.size(); ++worker) {
    for (size_t slot = 0; slot < slots_of(cluster_.members[worker]); ++slot)
      threads_.emplace_back([this, worker] { serve(worker); });
  }
}

// Also passes on what a reader's own thread has found, since that can't wake the others.
void Coordinator::watch(const std::stop_token& stop) {
  while (next_beat(stop, kInterruptCheck)) {
    std::unique_lock lock(mutex_);
    if (head_.interrupted) set_error(packed(duckdb::InterruptException()));
    wake_all(std::move(lock));
  }
}

// Holds its lease until the query ends, because the worker's pages go with it.
void Coordinator::serve(size_t worker) {
  std::stop_source leave = peers_[worker].lost;
  const std::stop_callback on_error(stop_.get_token(), [&] { leave.request_stop(); });
  std::unique_ptr<Lease> lease;
  try {
    while (!leave.stop_requested()) run_next(worker, lease, leave.get_token());
  } catch (const Unreachable& error) {
    note_lost(cluster_.members[worker].name, error);
  } catch (const std::exception& error) {
    if (!leave.stop_requested()) fail(error);
  }
}

void Coordinator::run_next(size_t worker, std::unique_ptr<Lease>& lease,
                           const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::optional<AttemptId> id;
  std::vector<AttemptId> released;
  changed_.wait(lock, stop, [&] {
    if (!error_.empty()) return false;
    id = schedule_.start(worker);
    if (lease) released = schedule_.take_released(worker);
    return id || !released.empty();
  });
  if (!id) {
    lock.unlock();
    if (!released.empty()) lease->release(released);
    return;
  }
  changed_.notify_all();  // another worker may be the least busy now
  TaskOrder order = order_for(*id);
  if (adaptive_.can_skip(order)) {
    adaptive_.finish(
        {*id, worker, {.partitions = std::vector<PartitionSize>(order.output.partitions)}});
    wake_all(std::move(lock));
    if (!released.empty()) lease->release(released);
    return;
  }
  lock.unlock();

  const Member& member = cluster_.members[worker];
  const Stage& stage = stages_[id->stage];
  const double started = seconds_since(start_);
  bool has_begun = false;
  try {
    if (!lease) {
      lease = member.worker->lease({query_, member.name, cluster_.share,
                                    cluster_.operator_libraries, cluster_.channel.tls_name,
                                    cluster_.channel.heartbeat_milliseconds});
    }
    const std::stop_callback cancel(stop, [&] { lease->cancel(); });
    if (!released.empty()) lease->release(released);
    const Condition is_stopped = [&] { return stop.stop_requested(); };
    const auto admission = split_reads_->admit(stage.fragment, id->task, stage.tasks, is_stopped);
    order.environment = environment_;
    order.access = credentials_.for_attempt(stage.origins);
    order.fragment = encode_fragment(admission.fragment, id->task, stage.tasks);
    upload(order, worker, *lease);
    for (const auto& [read, query] : admission.for_the_head)
      bring_range(head_, read, query, order, member.name, *lease, is_stopped);
    auto report = lease->run(order, [&](double done) {
      has_begun = true;
      const std::scoped_lock progress_lock(mutex_);
      schedule_.note_progress(*id, done);
    });
    if (stop.stop_requested()) throw duckdb::InterruptException();
    lock.lock();
    settle(order, worker, std::move(report), started);
  } catch (const std::exception& error) {
    // Another thread may have found the worker lost, and cancelled this call.
    if (stop_.stop_requested() ||
        (!stop.stop_requested() && !dynamic_cast<const Unreachable*>(&error)))
      throw;
    if (!lock) lock.lock();
    const std::string cause = stop.stop_requested() ? peers_[worker].cause : packed(error);
    if (has_begun)
      attempts_.push_back({*id,
                           member.name,
                           {.error = cause, .seconds = seconds_since(start_) - started},
                           started});
    if (has_begun && !retries_.may_follow_a_crash(*id)) {
      set_error(
          packed(duckdb::IOException("Two workers ended or froze while they ran task %d of stage "
                                     "%d, so it may be the cause. The second: %s",
                                     id->task, id->stage, duckdb::ErrorData(cause).RawMessage())));
    }
    schedule_.retry(*id, worker, {}, false);
    lose(member.name, cause);
  }
  wake_all(std::move(lock));
}

// All but the parts that take time, and need no lock.
TaskOrder Coordinator::order_for(const AttemptId& id) {
  adaptive_.share_out(id.stage);
  const Stage& stage = stages_[id.stage];
  TaskOrder order{.id = id,
                  .alone = schedule_.must_run_alone(id),
                  .profiled = options_.profiled,
                  .output = stage.output,
                  .tasks = stage.tasks,
                  .features = options_.tuning.features,
                  .summaries = adaptive_.summaries_for(stage)};
  for (const Read& read : stage.reads) {
    const Stage& producer = stages_[read.stage];
    TaskInput& input = order.inputs.emplace_back(read.stage, read.kind, producer.is_limited());
    for (const Slice slice : slices_for(read, producer.tasks, id.task, stage)) {
      const auto* attempt = schedule_.result({read.stage, slice.task});
      if (attempt && (!attempt->report.error.empty() ||
                      attempt->report.partitions.at(slice.partition).rows > 0))
        input.locations.push_back(locate(read.stage, slice));
    }
    if (read.kind == Exchange::Kind::split) cut_evenly(input.locations, id.task, stage.tasks);
  }
  return order;
}

// Leaves one task's share of the rows at `locations`.
void Coordinator::cut_evenly(std::vector<Location>& locations, size_t task, size_t tasks) const {
  uint64_t total = 0;
  for (const Location& location : locations) total += location.size.rows;
  uint64_t start = 0;
  for (Location& location : locations) {
    const uint64_t from = std::max(start, total * task / tasks);
    const uint64_t to = std::min(start + location.size.rows, total * (task + 1) / tasks);
    const auto* attempt = schedule_.result({location.key.writer.stage, location.key.writer.task});
    if (attempt && from < to)
      location.range = RowRange::of(attempt->report.page_rows, from - start, to - start);
    start += location.size.rows;
  }
  std::erase_if(locations, [](const Location& location) { return !location.range; });
}

// A task that was skipped for a limit has no pages.
Location Coordinator::locate(size_t stage, Slice slice) const {
  Location location{.key = {{stage, slice.task}, slice.partition}};
  if (const auto* attempt = schedule_.result({stage, slice.task})) {
    location.key.writer = attempt->id;
    location.worker = attempt->worker ? cluster_.members[*attempt->worker].name : kHeadName;
    location.error = attempt->report.error;
    if (location.error.empty()) location.size = attempt->report.partitions.at(slice.partition);
  }
  return location;
}

// Workers can't call the head, so it brings them its pages before the task that reads them.
void Coordinator::upload(TaskOrder& order, size_t worker, Lease& lease) {
  for (auto& input : order.inputs) {
    if (!stages_[input.stage].on_head) continue;
    const std::scoped_lock lock(peers_[worker].upload_mutex);
    for (auto& location : input.locations) {
      location.worker = cluster_.members[worker].name;
      if (location.size.pages == 0 || !peers_[worker].uploaded.insert(location.key).second)
        continue;
      lease.store(location.key, location.size.pages, *open(location));
    }
  }
}

void Coordinator::finish_on_head(size_t stage, TaskOutput output, const Meter& meter) {
  TaskReport report = report_on(output, stages_[stage].fragment->types, stages_[stage].output, 1);
  report.rows_scanned = meter.rows_scanned;
  report.rows_in = meter.rows_in;
  report.seconds = seconds_since(start_);
  std::unique_lock lock(mutex_);
  head_outputs_[stage] = std::move(output);
  attempts_.push_back({{stage}, kHeadName, for_the_record(report)});
  adaptive_.finish({{stage}, std::nullopt, std::move(report)});
  wake_all(std::move(lock));
}

void Coordinator::settle(const TaskOrder& order, size_t worker, TaskReport report, double started) {
  if (!report.error.empty()) report.seconds = seconds_since(start_) - started;
  attempts_.push_back({order.id, cluster_.members[worker].name, for_the_record(report),
                       seconds_since(start_) - report.seconds});
  if (report.is_draining) schedule_.drain(worker);
  if (!report.error.empty()) {
    const bool is_unshared = split_reads_->takes_over(duckdb::ErrorData(report.error));
    if (const auto next = is_unshared ? Retries::Next{} : retries_.after(order, report.fault)) {
      schedule_.retry(order.id, worker, Schedule::Clock::now() + next->delay, next->alone);
      if (report.fault == Fault::lost_input) lose(report.lost_worker, report.error);
      return;
    }
    // DuckDB wouldn't meet a bad row that lies past a limit, so such an error waits for its reader.
    if (!stages_[order.id.stage].is_limited()) set_error(report.error);
  }
  adaptive_.finish({order.id, worker, std::move(report)});
}

void Coordinator::lose(const std::string& worker, const std::string& packed_error) {
  const auto index = static_cast<size_t>(
      std::ranges::find(cluster_.members, worker, &Member::name) - cluster_.members.begin());
  if (index == peers_.size()) set_error(packed_error);
  if (index == peers_.size() || peers_[index].lost.stop_requested()) return;
  peers_[index].cause = packed_error;
  schedule_.lose(index);
  if (!schedule_.has_workers_left()) set_error(packed_error);
  peers_[index].lost.request_stop();
}

void Coordinator::set_error(const std::string& packed_error) {
  if (error_.empty()) error_ = packed_error;
}

void Coordinator::fail(const std::exception& error) {
  std::unique_lock lock(mutex_);
  set_error(packed(error));
  wake_all(std::move(lock));
}

// Waking a reader waits until it has gone to sleep, and it may need the lock to get there.
void Coordinator::wake_all(std::unique_lock<std::mutex> lock) {
  const auto readers = std::exchange(readers_, {});
  const bool has_failed = !error_.empty();
  changed_.notify_all();
  lock.unlock();
  if (has_failed) stop_.request_stop();
  for (const auto& reader : readers) reader.Callback();
}

std::vector<AttemptRecord> Coordinator::attempts() {
  const std::scoped_lock lock(mutex_);
  std::ranges::sort(attempts_, {}, &AttemptRecord::id);
  return attempts_;
}

void Coordinator::end() {
  fail(duckdb::InvalidInputException("this query has already ended"));
  threads_.clear();
  split_reads_->end();
  head_outputs_.clear();
}

}  // namespace scoter
