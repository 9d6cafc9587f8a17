#include "cluster/head/dispatcher.hpp"

#include "cluster/protocol/task_error.hpp"
#include "sources/databases/read/split_reads.hpp"

namespace scoter {
namespace {

// For a worker that has run out of memory or spill space, so that the retry goes to another.
constexpr double kRestSeconds = 10;

// Without the parts that grow with the rows.
TaskReport for_the_record(const TaskReport& report) {
  return {.error = report.error,
          .written = {report.written.size},
          .rows_scanned = report.rows_scanned,
          .rows_in = report.rows_in,
          .bytes_in = report.bytes_in,
          .remote_queries = report.remote_queries,
          .cpu_seconds = report.cpu_seconds,
          .seconds = report.seconds,
          .spill_bytes = report.spill_bytes,
          .operators = report.operators};
}

std::string reason_for(Schedule::Withdrawal::Cause cause) {
  constexpr std::array kReasons{"another attempt finished first",
                                "its input is being made again, with other rows",
                                "its input is being made again, off a slow worker"};
  return packed(
      duckdb::Exception(duckdb::ExceptionType::INTERRUPT, kReasons.at(static_cast<size_t>(cause))));
}

}  // namespace

Dispatcher::Dispatcher(Stages stages, const Cluster& cluster, const std::string& query,
                       const Tuning& tuning, StageOrder common, Preparation& preparation,
                       Helpers helpers)
    : stages_(std::move(stages)),
      preparation_(preparation),
      helpers_(std::move(helpers)),
      workers_(cluster, query, helpers_.listener),
      schedule_(shapes_of(stages_, tuning), cluster.threads(), std::hash<std::string>()(query)),
      adaptive_(stages_, schedule_, tuning),
      orders_(stages_, schedule_, adaptive_, workers_, std::move(common)) {
  for (size_t worker = 0; worker < workers_.count(); ++worker)
    schedule_.workers().note_others(worker, workers_[worker].worker->attempts);
}

void Dispatcher::advance() try {
  while (error_.empty()) {
    const auto step = schedule_.next(now());
    if (!step) break;
    std::visit([this](const auto& own) { carry_out(own); }, *step);
  }
  has_rested_ ? workers_.flush_all() : workers_.flush();
} catch (const std::exception& error) {
  fail(packed(error));
}

void Dispatcher::catch_up() {
  std::vector<size_t> own(workers_.count());
  for (const Sent& sent : std::views::values(sent_)) ++own[sent.worker];
  for (size_t worker = 0; worker < own.size(); ++worker) {
    const size_t all = workers_[worker].worker->attempts;
    schedule_.workers().note_others(worker, all - std::min(all, own[worker]));
  }
  for (size_t stage = 1; stage < stages_.size(); ++stage) forget_if_over(stage);
  workers_.flush_all();
}

void Dispatcher::carry_out(const Schedule::Start& start) {
  const auto& [id, worker, alone] = start;
  const Stage& stage = stages_[id.stage];
  const OwnOutput* own = stage.on_head ? &own_outputs_.at(id.stage) : nullptr;
  TaskOrder order = own ? TaskOrder{id} : orders_.for_task(start);
  if (own ? own->report.written.carried.has_value() : adaptive_.can_skip(order)) {
    schedule_.note_skipped(id);
    finish(id, own ? own->report : TaskReport{.written = {.carried = std::vector<SentPage>()}});
    return;
  }
  Sent& sent = sent_[id] = {.worker = worker, .started = now(), .alone = alone};
  ++workers_[worker].worker->attempts;
  if (own || preparation_.is_needed_for(id, stage)) {
    if (!own) sent.stage = orders_.for_stage(id.stage);
    sent.is_recorded = own != nullptr;
    helpers_.prepare({std::move(order), workers_[worker].name, stage.fragment, stage.tasks,
                      stage.origins, own ? own->pages : nullptr,
                      sent.preparing.emplace().get_token()});
    return;
  }
  order.splits = encode_splits(stage.fragment, id.task, stage.tasks);
  workers_.run(worker, orders_.for_stage(id.stage), std::move(order));
}

void Dispatcher::carry_out(const Schedule::Withdrawal& step) {
  const auto found = sent_.find(step.id);
  if (found == sent_.end()) return;
  Sent& sent = found->second;
  record(step.id, sent, {.error = reason_for(step.cause)});
  if (sent.preparing) {
    sent.preparing->request_stop();
  } else {
    workers_.send(sent.worker, Cancel{step.id});
  }
}

void Dispatcher::carry_out(const TaskGraph::Freed& step) {
  workers_.send_later(step.worker, Release{step.id});
}

void Dispatcher::take(size_t worker, LeaseEvent event) {
  if (!error_.empty()) return;
  const auto is_its_own = [&](const AttemptId& id) {
    const auto found = sent_.find(id);
    return found != sent_.end() && found->second.worker == worker;
  };
  std::visit(Cases{[&](const Failure& failure) { lose(worker, failure); },
                   [&](const Advanced& word) {
                     if (is_its_own(word.id)) note(word);
                   },
                   [&](Ended& ended) {
                     if (!is_its_own(ended.id)) return;
                     schedule_.workers().note_others(worker, ended.report.tasks_of_other_queries);
                     settle(ended.id, std::move(ended.report));
                   },
                   [&](const Stored& stored) {
                     const auto owner = storing_for_.extract(stored.id);
                     if (owner && is_its_own(owner.mapped()))
                       sent_[owner.mapped()].stored = stored.error;
                   }},
             event);
}

void Dispatcher::note(const Advanced& word) {
  cpu_seconds_ += word.cpu_seconds - std::exchange(sent_[word.id].cpu_seconds, word.cpu_seconds);
  schedule_.note_progress(word.id, word.done, word.cores);
  if (const auto holder = word.waits_for.empty() ? std::nullopt : workers_.find(word.waits_for))
    schedule_.note_wait(word.id, *holder, word.waited_seconds, now());
}

void Dispatcher::record(const AttemptId& id, Sent& sent, const TaskReport& report) {
  if (std::exchange(sent.is_recorded, true)) return;
  TaskReport own = for_the_record(report);
  if (!own.error.empty()) own.seconds = now() - sent.started;
  const double started = now() - own.seconds;
  records_.push_back({id, workers_[sent.worker].name, std::move(own), started});
}

Dispatcher::Sent Dispatcher::remove(const AttemptId& id) {
  Sent sent = std::move(sent_.extract(id).mapped());
  --workers_[sent.worker].worker->attempts;
  if (sent.preparing) sent.preparing->request_stop();
  for (const AttemptId& pages : sent.brought) workers_.send_later(sent.worker, Release{pages});
  return sent;
}

void Dispatcher::settle(const AttemptId& id, TaskReport report) {
  Sent sent = remove(id);
  if (report.cpu_seconds > 0) cpu_seconds_ += report.cpu_seconds - sent.cpu_seconds;
  record(id, sent, report);
  if (report.is_draining) schedule_.workers().avoid(sent.worker, true);
  if (!report.error.empty() && schedule_.counts(id)) {
    const duckdb::ErrorData error(report.error);
    if (report.fault == Fault::memory) schedule_.workers().rest(sent.worker, now() + kRestSeconds);
    if (report.fault == Fault::lost_input) hear_accusation(sent.worker, report);
    const bool is_no_loss = report.fault != Fault::permanent && schedule_.has_a_rival(id);
    if (const auto next = is_no_loss || preparation_.split_reads().takes_over(error)
                              ? Retries::Next{}
                              : retries_.after(id, sent.alone, report.fault)) {
      schedule_.fail(id, now(), next->delay_seconds, next->alone);
      return;
    }
    // DuckDB wouldn't meet a bad row that lies past a limit, so such an error waits for its reader.
    if (!stages_[id.stage].is_limited() || stages_[id.stage].on_head) fail(report.error);
    if (has_rested_ && !error_.empty()) {
      schedule_.fail(id, now(), 0, false);  // a later reader may try again
      return;
    }
  }
  finish(id, std::move(report));
}

void Dispatcher::finish(const AttemptId& id, TaskReport report) {
  adaptive_.finish(id, std::move(report), now());
  forget_if_over(id.stage);
}

void Dispatcher::forget_if_over(size_t stage) {
  if (!schedule_.tasks().is_over(stage) && !schedule_.tasks().is_complete(stage)) return;
  orders_.forget(stage);
  workers_.forget(stage);
}

// One worker that can't reach its peers mustn't get them all dropped.
void Dispatcher::hear_accusation(size_t reader, const TaskReport& report) {
  const auto accused = workers_.find(report.lost_worker);
  if (!accused || !workers_.has_lease(*accused)) return;
  helpers_.ask(workers_[*accused].worker, [this, reader, accused = *accused,
                                           error = report.error](bool answers) {
    Slots& slots = schedule_.workers();
    const auto witnesses = answers ? blame_.accuse(reader, accused) : std::vector<size_t>();
    if (answers && witnesses.size() < 2 && slots.has_a_good_one_besides(reader)) {
      slots.avoid(reader, true);
      return;
    }
    lose(accused, {error});
    for (const size_t witness : witnesses) slots.avoid(witness, false);
  });
}

void Dispatcher::add(Member member) {
  // Without a lease, nothing has told the query that an earlier process of that name has ended.
  const auto earlier = workers_.find(member.name);
  if (!error_.empty() || (earlier && workers_.has_lease(*earlier))) return;
  schedule_.workers().add(member.threads);
  workers_.add(std::move(member));
  if (earlier) lose(*earlier, {.is_refusal = true});
}

void Dispatcher::lose(size_t worker, const Failure& failure) {
  if (!error_.empty() || schedule_.workers().is_lost(worker)) return;
  workers_.close(worker);
  std::vector<AttemptId> there;
  for (const auto& [id, sent] : sent_) {
    if (sent.worker == worker) there.push_back(id);
  }
  std::string fatal;
  for (const AttemptId& id : there) {
    Sent sent = remove(id);
    if (failure.is_refusal || sent.preparing) continue;
    record(id, sent, {.error = failure.error});
    if (!failure.is_unreachable || !schedule_.counts(id) || retries_.may_follow_a_crash(id))
      continue;
    fatal = packed(duckdb::IOException(
        "Two workers ended or froze while they ran task %d of stage %d, so it may be the cause. "
        "The second: %s",
        id.task, id.stage, duckdb::ErrorData(failure.error).RawMessage()));
  }
  schedule_.lose(worker, now());
  if (!fatal.empty()) fail(fatal);
  if (schedule_.workers().are_all_lost() && !has_rested_) fail(failure.error);
}

void Dispatcher::rest(std::optional<size_t> kept) {
  has_rested_ = true;
  retries_ = {};
  if (!std::exchange(error_, {}).empty()) kept.reset();  // its leases have ended
  schedule_.rest(kept);
  for (size_t worker = 0; worker < workers_.count(); ++worker) {
    if (schedule_.tasks().held_by(worker).empty()) lose(worker, {.is_refusal = true});
    workers_.send_later(worker, Rest{});
  }
  advance();
  catch_up();
}

void Dispatcher::finish_on_head(size_t stage, std::shared_ptr<const TaskOutput> pages,
                                TaskReport report) {
  report.seconds = now();
  records_.push_back({{stage}, kHeadName, for_the_record(report)});
  own_outputs_[stage] = {std::move(pages), std::move(report)};
  schedule_.tasks().note_computed(stage);
}

std::shared_ptr<const TaskOutput> Dispatcher::pages_on_head(size_t stage) const {
  const auto found = own_outputs_.find(stage);
  return found == own_outputs_.end() ? nullptr : found->second.pages;
}

void Dispatcher::store(const AttemptId& id, Store pages) {
  const auto found = sent_.find(id);
  if (found == sent_.end()) return;
  if (pages.id != id) found->second.brought.insert(pages.id);
  storing_for_[pages.id] = id;
  workers_.send(found->second.worker, std::move(pages));
}

std::optional<std::string> Dispatcher::take_stored(const AttemptId& id) {
  const auto found = sent_.find(id);
  return found == sent_.end() ? std::nullopt : std::exchange(found->second.stored, std::nullopt);
}

void Dispatcher::send_prepared(TaskOrder order, std::vector<std::shared_ptr<void>> held) {
  const AttemptId id = order.id;
  const auto found = sent_.find(id);
  if (found == sent_.end()) return;
  Sent& sent = found->second;
  if (stages_[id.stage].on_head) {
    settle(id, own_outputs_.at(id.stage).report);
  } else if (!schedule_.counts(id)) {
    abandon(id, duckdb::InterruptException());
  } else {
    sent.preparing.reset();
    sent.held = std::move(held);
    workers_.run(sent.worker, sent.stage, std::move(order));
  }
}

void Dispatcher::abandon(const AttemptId& id, const std::exception& error) {
  if (sent_.contains(id))
    settle(id, {.error = packed(error), .fault = fault_of(duckdb::ErrorData(error))});
}

void Dispatcher::fail(const std::string& packed_error) {
  if (!error_.empty()) return;
  error_ = packed_error;
  for (size_t worker = 0; worker < workers_.count(); ++worker) workers_.close(worker);
  while (!sent_.empty()) remove(AttemptId(sent_.begin()->first));
  if (!has_rested_) own_outputs_.clear();
}

std::vector<AttemptRecord> Dispatcher::records() {
  std::ranges::sort(records_, {}, &AttemptRecord::id);
  return records_;
}

std::vector<AttemptRecord> Dispatcher::running() const {
  std::vector<AttemptRecord> all;
  for (const auto& [id, sent] : sent_) {
    if (!sent.is_recorded)
      all.push_back(
          {id, workers_[sent.worker].name, {.seconds = now() - sent.started}, sent.started});
  }
  return all;
}

}  // namespace scoter
