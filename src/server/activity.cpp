#include "server/activity.hpp"

#include "base/clock.hpp"
#include "base/random_name.hpp"
#include "server/errors.hpp"

namespace scoter {

std::shared_ptr<Activity::Run> Activity::begin() {
  if (is_draining_) throw Busy("This server is shutting down");
  const std::scoped_lock lock(mutex_);
  const auto is_going = [](const Run* run) { return run->is_listed && run->stall() < kStall; };
  if (runs_.size() >= most_ &&
      std::cmp_greater_equal(std::ranges::count_if(runs_, is_going), most_)) {
    ++refused_;
    log_.warn("query_refused");
    throw Busy(std::format(
        "Too many queries: {} are running already. Try again later, or raise --max-queries",
        most_));
  }
  return add(/*is_listed=*/true);
}

std::shared_ptr<Activity::Run> Activity::begin_unlisted() {
  const std::scoped_lock lock(mutex_);
  return add(/*is_listed=*/false);
}

std::shared_ptr<Activity::Run> Activity::add(bool is_listed) {
  auto run = std::make_unique<Run>();
  run->is_listed = is_listed;
  runs_.insert(run.get());
  running_ += is_listed;
  return {run.release(), [this, start = Clock::now()](Run* ended) {
            end(*std::unique_ptr<Run>(ended), seconds_since(start));
          }};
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
  if (!run.is_listed) return;
  ++ended_;
  failed_ += run.error.has_value();
  rows_ += run.rows;
  seconds_ += seconds;
  log_.info(
      "query_ended",
      {{"query", run.query.empty() ? random_name() : run.query},
       {"seconds", seconds},
       {"rows", run.rows},
       {"error", run.error ? duckdb::Exception::ExceptionTypeToString(run.error->Type()) : ""}});
  --running_;
}

void Activity::drain() {
  if (!is_draining_.exchange(true)) log_.info("draining");
}

std::vector<Metric> Activity::metrics() const {
  return {
      {"scoter_server_queries", "Statements that are running", running_.load()},
      {"scoter_server_queries_total", "Statements that ended", ended_.load()},
      {"scoter_server_failed_queries_total", "Statements that failed", failed_.load()},
      {"scoter_server_refused_queries_total", "Statements refused as too many", refused_.load()},
      {"scoter_server_rows_total", "Rows sent to clients", rows_.load()},
      {"scoter_server_query_seconds_total", "The time of ended statements", seconds_.load()}};
}

}  // namespace scoter
