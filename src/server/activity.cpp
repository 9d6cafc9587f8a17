#include "server/activity.hpp"

#include "base/clock.hpp"
#include "base/random_name.hpp"
#include "server/errors.hpp"

namespace scoter {

void Activity::Run::await_turn() try {
  queue->enter(ticket, [this] { return control.is_cancelled(); }, [this] { turn(false); });
  if (control.is_cancelled()) throw duckdb::InterruptException();
  record->start();
} catch (const std::exception& exception) {
  error.emplace(exception);
  throw;
}

std::shared_ptr<Activity::Run> Activity::begin(std::shared_ptr<const User> user,
                                               const std::string& sql, bool is_in_the_way) {
  const bool urgent = is_urgent(sql);
  if (is_draining_ && !urgent) throw Busy("This server is shutting down");
  auto run = std::make_unique<Run>();
  run->record = queries_->open(user->name, sql, [control = run->control] { control.cancel(); });
  run->queue = &queue_;
  run->ticket = {std::move(user), urgent, is_in_the_way,
                 [own = run.get()] { return own->stall() >= kStall; },
                 [own = run.get()] { own->record->pause(); }};
  run->awaits_client = true;  // so that its wait isn't taken for a step that is stuck
  ++running_;
  return add(std::move(run));
}

std::shared_ptr<Activity::Run> Activity::begin_unlisted() { return add(std::make_unique<Run>()); }

std::shared_ptr<Activity::Run> Activity::add(std::unique_ptr<Run> run) {
  const std::scoped_lock lock(mutex_);
  runs_.insert(run.get());
  return {run.release(), [this, start = Clock::now()](Run* ended) {
            end(*std::unique_ptr<Run>(ended), seconds_since(start));
          }};
}

// One whose client has stopped gives up its place, but keeps its thread.
void Activity::note_upload(Run& run) {
  constexpr ptrdiff_t kMostUploads = 64;
  const std::scoped_lock lock(mutex_);
  const auto is_alike = [&](const Run* own) {
    return own->is_upload && own->ticket.user->name == run.ticket.user->name;
  };
  if (std::ranges::count_if(runs_, is_alike) >= kMostUploads)
    throw Busy(
        std::format("Too many queries: {} of your ingestions are open already", kMostUploads));
  run.is_upload = true;
}

void Activity::cancel_runs_of(const std::function<bool(const User&)>& is_meant) {
  const std::scoped_lock lock(mutex_);
  for (const Run* run : runs_) {
    if (run->ticket.user && is_meant(*run->ticket.user)) run->control.cancel();
  }
}

Activity::Wants Activity::wants() {
  const std::scoped_lock lock(mutex_);
  const auto now = Clock::now();
  const auto is_stuck = [&](const Run* run) {
    return !run->awaits_client && now - run->since.load() >= kStall;
  };
  return {std::ranges::any_of(runs_, is_stuck), now - refused_by_worker_ < 2 * kStall};
}

// Only the type of an error: its text may quote rows.
void Activity::end(const Run& run, double seconds) {
  {
    const std::scoped_lock lock(mutex_);
    runs_.erase(&run);
    if (run.error && run.error->Type() == duckdb::ExceptionType::IO &&
        run.error->RawMessage().find("Too many queries") != std::string::npos)
      refused_by_worker_ = Clock::now();
  }
  if (run.error && run.error->Type() == duckdb::ExceptionType::FATAL) on_fatal_();
  if (!run.record) return;
  run.record->end(run.error ? &*run.error : nullptr);
  queue_.leave(run.ticket);  // only now, or the next would be listed as running beside it
  if (run.error && run.error->RawMessage().starts_with("Too many queries")) {
    ++refused_;
    log_.warn("query_refused", {{"user", run.ticket.user->name}});
  }
  ++ended_;
  failed_ += run.error.has_value();
  rows_ += run.rows;
  seconds_ += seconds;
  log_.info(
      "query_ended",
      {{"query", run.query.empty() ? random_name() : run.query},
       {"id", run.record->id()},
       {"user", run.ticket.user->name},
       {"seconds", seconds},
       {"rows", run.rows},
       {"error", run.error ? duckdb::Exception::ExceptionTypeToString(run.error->Type()) : ""}});
  if (!run.ticket.is_urgent) last_ended_ = Clock::now();
  --running_;
}

// A driver closes its statement next, and would report that failure as the statement's own.
bool Activity::is_idle() const {
  return running_ == 0 && (!is_draining_ || Clock::now() - last_ended_.load() >= kStall);
}

void Activity::drain() {
  if (!is_draining_.exchange(true)) log_.info("draining");
}

std::vector<Metric> Activity::metrics() {
  const size_t waiting = queue_.waiting();
  return {
      {"scoter_server_queries", "Statements that are running",
       std::max(running_.load(), waiting) - waiting},
      {"scoter_server_waiting_queries", "Statements that wait for their turn", waiting},
      {"scoter_server_queries_total", "Statements that ended", ended_.load()},
      {"scoter_server_failed_queries_total", "Statements that failed", failed_.load()},
      {"scoter_server_refused_queries_total", "Statements refused as too many", refused_.load()},
      {"scoter_server_rows_total", "Rows sent to clients", rows_.load()},
      {"scoter_server_query_seconds_total", "The time of ended statements", seconds_.load()}};
}

}  // namespace scoter
