#include "sources/databases/write/writer.hpp"

#include "base/background_call.hpp"
#include "base/warning.hpp"
#include "sources/databases/read/reader.hpp"
#include "sources/databases/read/remote_log.hpp"

namespace scoter {
namespace {

// Enough that the source and DuckDB rarely wait for each other.
constexpr idx_t kRowsAhead = idx_t{32} * STANDARD_VECTOR_SIZE;

struct RunningWriter final : duckdb::ClientContextState {
  using ClientContextState::QueryEnd;
  void QueryEnd() override {
    if (const auto own = std::exchange(writer, nullptr)) own->stop();
  }

  std::shared_ptr<Writer> writer;
};

}  // namespace

std::shared_ptr<Writer> Writer::make(ClientContext& context, const Change& change,
                                     const std::optional<Inside>& inside, bool reads) {
  return context.registered_state->GetOrCreate<RunningWriter>("scoter_writer")->writer =
             std::make_shared<Writer>(context, change, inside, reads);
}

Writer::Writer(ClientContext& context, Change change, std::optional<Inside> inside, bool reads)
    : context_(context),
      change_(std::move(change)),
      inside_(std::move(inside)),
      holds_all_(reads),
      backlog_(context) {}

bool Writer::put(DataChunk& rows, const duckdb::InterruptState& waker) {
  DataChunk fitted;
  // A change without columns still needs the count of its rows.
  const bool has_columns = !fitting_.columns().empty();
  if (has_columns) fitting_.fit(context_, rows, fitted);
  const std::scoped_lock lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  if (!holds_all_ && backlog_.rows() >= kRowsAhead) {
    wakers_.push_back(waker);
    return false;
  }
  backlog_.push(has_columns ? fitted : rows);
  if (!holds_all_) start();
  has_rows_.notify_one();
  return true;
}

std::optional<uint64_t> Writer::finish(const duckdb::InterruptState& waker) {
  const std::scoped_lock lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  has_all_ = true;
  has_rows_.notify_one();
  start();
  if (!changed_) wakers_.push_back(waker);
  return changed_;
}

void Writer::stop() { thread_ = {}; }

void Writer::start() {
  if (thread_.joinable()) return;
  thread_ = std::jthread([this, claim = SourceTransactions::of(context_).claim(change_.source)](
                             const std::stop_token& stop) {
    std::optional<uint64_t> changed;
    std::exception_ptr error;
    try {
      changed = run(stop);
    } catch (const Rejection& rejection) {
      error = std::make_exception_ptr(duckdb::IOException(rejection.what()));
    } catch (const std::exception&) {
      error = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    changed_ = changed;
    error_ = error;
    wake(std::move(lock));
  });
}

uint64_t Writer::run(const std::stop_token& stop) {
  const Condition is_cancelled = [&] { return stop.stop_requested() || context_.interrupted; };
  const auto transaction = SourceTransactions::of(context_).begin(change_.source, is_cancelled);
  if (const auto count = inside_ ? run_inside(*transaction, *inside_, is_cancelled) : std::nullopt)
    return *count;
  uint64_t count = 0;
  transaction->change(is_cancelled, [&](WritingConnection& source) {
    count = applying_.rows(source, fitting_.columns(), [&] { return next(is_cancelled); });
  });
  return count;
}

// After a rejection it fetches the rows. That gives DuckDB's own error, or one that names a column.
std::optional<uint64_t> Writer::run_inside(SourceTransaction& transaction, const Inside& statement,
                                           const Condition& is_cancelled) try {
  uint64_t count = 0;
  transaction.change(is_cancelled, [&](WritingConnection& source) {
    // An earlier statement may have read these rows, or a later one may.
    const Select& select = statement.rows->select();
    if (!context_.transaction.IsAutoCommit() &&
        !source.sees_snapshot(select.inner_text(), select.columns.size()))
      throw Rejection("others have changed the rows since this transaction's snapshot");
    count = applying_.inside(source, statement);
  });
  RemoteLog::of(context_)->add({change_.source.name, statement.sql, 0});
  return count;
} catch (const Rejection& rejection) {
  if (!applying_.may_try_again()) throw;
  log_warning(context_,
              std::format("{}. Fetching the rows of: {}", rejection.what(), statement.sql));
  read_remote(context_, statement.rows->query(), is_cancelled,
              [&](const std::unique_ptr<DataChunk>& rows) { put(*rows, {}); });
  return std::nullopt;
}

std::unique_ptr<DataChunk> Writer::next(const Condition& is_cancelled) {
  std::unique_lock lock(mutex_);
  while (!is_cancelled() && backlog_.is_empty() && !has_all_)
    has_rows_.wait_for(lock, kCancelCheck);
  if (is_cancelled()) throw duckdb::InterruptException();
  if (backlog_.is_empty()) return nullptr;
  auto chunk = backlog_.pop();
  if (!has_all_ && backlog_.rows() <= kRowsAhead / 2) wake(std::move(lock));
  return chunk;
}

void Writer::wake(std::unique_lock<std::mutex> lock) {
  const auto wakers = std::exchange(wakers_, {});
  lock.unlock();
  for (const auto& waker : wakers) waker.Callback();
}

}  // namespace scoter
