#include "session/query_log.hpp"

#include <utf8proc_wrapper.hpp>

#include "base/passwords.hpp"
#include "base/text.hpp"
#include "plan/print.hpp"
#include "session/analysis/analysis.hpp"

namespace scoter {
namespace {

using State = QueryFacts::State;

constexpr size_t kMostRecent = 1000;
constexpr size_t kMostAnalyzed = 100;
constexpr size_t kMostSqlBytes = 10'000;
constexpr size_t kMostErrorBytes = 2000;

std::string fit_to_show(const std::string& text, size_t most_bytes) {
  std::string start = cut_to(text.substr(0, most_bytes + 1), most_bytes);
  duckdb::Utf8Proc::MakeValid(start.data(), start.size());
  return start;
}

}  // namespace

const char* QueryFacts::state_name() const {
  constexpr std::array kNames{"waiting", "running", "finished", "failed", "cancelled"};
  return kNames.at(static_cast<size_t>(state));
}

// A little more of the text stays for now, so that the cut splits no password that is looked for.
QueryRecord::QueryRecord(uint64_t id, std::string user, const std::string& sql,
                         std::function<void()> cancel)
    : id_(id),
      user_(std::move(user)),
      facts_{.id = id,
             .user = user_,
             .sql = fit_to_show(sql, kMostSqlBytes + kMostErrorBytes),
             .arrived = duckdb::Timestamp::GetCurrentTimestamp()},
      cancel_(std::move(cancel)) {}

void QueryRecord::update_times() {
  const double all = seconds_since(arrived_);
  if (facts_.state == State::waiting) facts_.waited_seconds = all - facts_.seconds;
  if (facts_.state == State::running) facts_.seconds = all - facts_.waited_seconds;
}

void QueryRecord::start() { go_on_as(State::running); }
void QueryRecord::pause() { go_on_as(State::waiting); }

void QueryRecord::go_on_as(State state) {
  const std::scoped_lock lock(mutex_);
  if (facts_.has_ended()) return;
  update_times();
  facts_.state = state;
}

void QueryRecord::follow(ClientContext& context, std::shared_ptr<Coordinator> coordinator) {
  const std::scoped_lock lock(mutex_);
  context_ = &context;
  coordinator_ = coordinator && coordinator->has_workers() ? std::move(coordinator) : nullptr;
  if (!coordinator_) return;
  facts_.query = coordinator_->query();
  plan_ = draw(coordinator_->stages());
}

void QueryRecord::end_statement(double cpu_seconds, std::shared_ptr<Analysis> analysis) {
  const std::scoped_lock lock(mutex_);
  context_ = nullptr;
  coordinator_ = nullptr;
  facts_.cpu_seconds += cpu_seconds;
  if (!analysis) return;
  analysis->plan = std::exchange(plan_, {});
  analysis_ = std::move(analysis);
}

void QueryRecord::set_rows(uint64_t rows) {
  const std::scoped_lock lock(mutex_);
  facts_.rows = rows;
}

void QueryRecord::end(const duckdb::ErrorData* error) {
  const std::scoped_lock lock(mutex_);
  if (facts_.has_ended()) return;
  update_times();
  cancel_ = nullptr;
  facts_.state = State::finished;
  facts_.progress = 1;
  if (!error) return;
  facts_.state =
      error->Type() == duckdb::ExceptionType::INTERRUPT ? State::cancelled : State::failed;
  facts_.progress.reset();
  const std::string& message = error->Message();
  facts_.error = cut_to(without_passwords(fit_to_show(message.substr(0, message.find("\n\nLINE ")),
                                                      2 * kMostErrorBytes)),
                        kMostErrorBytes);
}

bool QueryRecord::cancel() {
  const std::scoped_lock lock(mutex_);
  if (cancel_) cancel_();
  return !facts_.has_ended();
}

bool QueryRecord::has_ended() {
  const std::scoped_lock lock(mutex_);
  return facts_.has_ended();
}

// An error may quote any part of its statement.
void QueryRecord::hide_secrets() {
  if (!has_secrets_.has_value()) {
    const std::string sql = without_passwords(facts_.sql);
    const auto start = start_of_secrets(sql);
    has_secrets_ = start.has_value();
    facts_.sql = cut_to(sql, std::min(start.value_or(SIZE_MAX), kMostSqlBytes));
  }
  if (*has_secrets_) facts_.error.erase(std::min(facts_.error.find(':'), facts_.error.size()));
}

QueryFacts QueryRecord::facts() {
  const std::scoped_lock lock(mutex_);
  update_times();
  hide_secrets();
  QueryFacts facts = facts_;
  if (facts.has_ended()) return facts;
  if (coordinator_) {
    facts.progress = coordinator_->progress();
    facts.cpu_seconds += coordinator_->cpu_seconds();
  } else if (const double percent = context_ ? context_->GetQueryProgress().GetPercentage() : -1;
             percent >= 0) {
    facts.progress = std::min(percent / 100, 1.0);
  }
  return facts;
}

std::shared_ptr<const Analysis> QueryRecord::analysis() {
  const std::scoped_lock lock(mutex_);
  hide_secrets();
  if (has_secrets_.value_or(true)) return nullptr;
  if (!coordinator_) return analysis_;
  const auto now = std::make_shared<Analysis>(Analysis::of(*coordinator_, {}));
  now->plan = plan_;
  return now;
}

void QueryRecord::forget_analysis() {
  const std::scoped_lock lock(mutex_);
  analysis_ = nullptr;
}

std::shared_ptr<QueryRecord> QueryLog::open(const std::string& user, const std::string& sql,
                                            std::function<void()> cancel) {
  const std::scoped_lock lock(mutex_);
  if (recent_.size() == kMostRecent) {
    older_.push_back(std::move(recent_.front()));
    recent_.pop_front();
    std::erase_if(older_, [](const auto& record) { return record->has_ended(); });
  }
  return recent_.emplace_back(
      std::make_shared<QueryRecord>(++last_id_, user, sql, std::move(cancel)));
}

std::vector<std::shared_ptr<QueryRecord>> QueryLog::list(const Viewer& viewer) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<QueryRecord>> all(recent_.rbegin(), recent_.rend());
  all.insert(all.end(), older_.rbegin(), older_.rend());
  std::erase_if(all, [&](const auto& record) { return !record->is_seen_by(viewer); });
  return all;
}

std::shared_ptr<QueryRecord> QueryLog::find(uint64_t id, const Viewer& viewer) {
  const auto all = list(viewer);
  const auto found = std::ranges::find(all, id, &QueryRecord::id);
  if (found != all.end()) return *found;
  throw duckdb::InvalidInputException("None of the queries that you can see has the id %d",
                                      static_cast<int64_t>(id));
}

void QueryLog::note_analysis(const std::shared_ptr<QueryRecord>& record) {
  const std::scoped_lock lock(mutex_);
  if (!analyzed_.empty() && analyzed_.back() == record) return;
  analyzed_.push_back(record);
  if (analyzed_.size() <= kMostAnalyzed) return;
  analyzed_.front()->forget_analysis();
  analyzed_.pop_front();
}

}  // namespace scoter
