#include "sources/databases/read/prefetch.hpp"

#include "sources/databases/read/reader.hpp"

namespace scoter {
namespace {

// Enough that the source and DuckDB rarely wait for each other. It bounds the memory of a read.
constexpr size_t kChunksAhead = 8;

// A reader that takes nothing for so long may be waiting for another statement of the transaction.
constexpr std::chrono::milliseconds kReaderPatience{50};

struct Running final : duckdb::ClientContextState {
  static constexpr const char* kKey = "scoter_remote_reads";

  using ClientContextState::QueryEnd;
  void QueryEnd() override {
    const std::scoped_lock lock(mutex);
    for (const auto& read : reads) read->stop();
    reads.clear();
  }

  std::mutex mutex;
  std::vector<std::shared_ptr<Prefetch>> reads;
};

}  // namespace

std::shared_ptr<Prefetch> Prefetch::start(ClientContext& context, const RemoteQuery& query) {
  const auto running = context.registered_state->GetOrCreate<Running>(Running::kKey);
  const std::scoped_lock lock(running->mutex);
  std::erase_if(running->reads, [](const auto& read) { return read->has_ended(); });
  return running->reads.emplace_back(std::make_shared<Prefetch>(context, query));
}

Prefetch::Prefetch(ClientContext& context, const RemoteQuery& query)
    : backlog_(context),
      thread_([this, &context, claim = SourceTransactions::of(context).claim(query.source),
               query](const std::stop_token& stop) mutable {
        run(context, query, stop);
        claim = nullptr;
        has_ended_ = true;
      }) {}

std::optional<std::unique_ptr<DataChunk>> Prefetch::take(const duckdb::InterruptState& waker) {
  const std::scoped_lock lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  if (chunks_.empty() && !backlog_.is_empty()) chunks_.push_back(backlog_.pop());
  if (chunks_.empty()) {
    if (has_all_) return nullptr;
    waker_ = waker;
    return std::nullopt;
  }
  auto chunk = std::move(chunks_.front());
  chunks_.pop_front();
  taken_.notify_one();
  return chunk;
}

void Prefetch::run(ClientContext& context, const RemoteQuery& query, const std::stop_token& stop) {
  const auto is_cancelled = [&] { return stop.stop_requested() || context.interrupted; };
  std::exception_ptr error;
  try {
    const auto transaction = SourceTransactions::of(context).begin(query.source, is_cancelled);
    read_remote(context, query, is_cancelled, [&](std::unique_ptr<DataChunk> chunk) {
      put(std::move(chunk), *transaction, stop);
    });
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  std::unique_lock lock(mutex_);
  error_ = error;
  has_all_ = true;
  wake(std::move(lock));
}

void Prefetch::put(std::unique_ptr<DataChunk> chunk, const SourceTransaction& transaction,
                   const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto has_room = [&] { return chunks_.size() < kChunksAhead && backlog_.is_empty(); };
  bool is_stuck = !backlog_.is_empty();
  while (!has_room() && !stop.stop_requested() && !(is_stuck && transaction.has_waiters()))
    is_stuck = !taken_.wait_for(lock, stop, kReaderPatience, has_room);
  if (stop.stop_requested()) throw duckdb::InterruptException();
  if (has_room()) {
    chunks_.push_back(std::move(chunk));
  } else {
    backlog_.push(*chunk);
  }
  wake(std::move(lock));
}

void Prefetch::wake(std::unique_lock<std::mutex> lock) {
  const auto waker = std::exchange(waker_, std::nullopt);
  lock.unlock();
  if (waker) waker->Callback();
}

std::vector<RemoteRecord> finish_remote_reads(ClientContext& context) {
  if (const auto running = context.registered_state->Get<Running>(Running::kKey))
    running->QueryEnd();
  return RemoteLog::of(context)->take();
}

}  // namespace scoter
