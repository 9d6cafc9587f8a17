#include "sources/databases/connections/pool.hpp"

#include "base/background_call.hpp"
#include "base/clock.hpp"

namespace scoter {
namespace {

using Clock = std::chrono::steady_clock;
using Connection = std::shared_ptr<SourceConnection>;

// Open transactions and results hold their connections. Past this, an error is better than a hang.
constexpr std::chrono::minutes kLongestWait{10};

// A source that answers at all has taken a cancel by then.
constexpr std::chrono::milliseconds kCancelPatience{500};

// A stop is lost if it comes between two messages, or if a balancer sends it to another server.
constexpr std::chrono::seconds kStopAgain{1};

// Trying again costs one query a few seconds, and the cause may have gone.
constexpr std::chrono::minutes kUnsharedFor{5};

// A server goes on counting a connection for a moment after it has closed.
Connection open(const Source& source) {
  constexpr int kMostRetries = 5;
  constexpr std::chrono::milliseconds kPause{100};
  for (int left = source.most_connections() == SIZE_MAX ? 0 : kMostRetries;; --left) {
    try {
      return source.connect();
    } catch (const duckdb::IOException&) {
      if (left == 0) throw;
    }
    std::this_thread::sleep_for(kPause);
  }
}

// Ends the statements that run on one connection.
class Halt {
 public:
  explicit Halt(Connection connection) : connection_(std::move(connection)) {}

  bool has_closed() const { return has_closed_; }
  bool is_stopping() const { return stopping_ && !stopping_->ends_by(Clock::now()); }

  void stop() {
    const auto own = std::dynamic_pointer_cast<SnapshotConnection>(connection_);
    if (!own || is_stopping() || (stopping_ && Clock::now() < stopped_ + kStopAgain)) return;
    stopped_ = Clock::now();
    stopping_.emplace([own] { own->stop(); });
  }

  // The stop comes first, because a pooler forgets where it should go once the connection closes.
  void close() {
    if (std::exchange(has_closed_, true)) return;
    stop();
    if (stopping_) stopping_->ends_by(Clock::now() + kCancelPatience);
    BackgroundCall([own = connection_] { own->cancel(); }).ends_by(Clock::now() + kCancelPatience);
  }

 private:
  Connection connection_;
  std::optional<BackgroundCall<void>> stopping_;
  Clock::time_point stopped_;
  bool has_closed_ = false;
};

void watch(const std::stop_token& has_returned, const Condition& is_cancelled,
           const Condition& is_unwanted, Halt& halt) {
  // A stop that is still on its way would hit the next statement.
  while (next_beat(has_returned, kCancelCheck) ||
         (halt.is_stopping() && next_beat({}, kCancelCheck))) {
    if (is_cancelled()) {
      halt.close();
      return;
    }
    if (!has_returned.stop_requested() && is_unwanted && is_unwanted()) halt.stop();
  }
}

}  // namespace

void SnapshotConnection::join(const std::string&, std::chrono::seconds) {
  throw duckdb::IOException("its connections can't share a snapshot");
}

void throw_from_source(const std::string& name, const std::exception& exception) {
  const std::string prefix = std::format("Source \"{}\": ", name);
  if (dynamic_cast<const Rejection*>(&exception)) throw Rejection(prefix + exception.what());
  const duckdb::ErrorData error(exception);
  if (error.Type() == duckdb::ExceptionType::INTERRUPT) throw duckdb::InterruptException();
  using enum duckdb::ExceptionType;
  if (error.Type() == CONVERSION || error.Type() == CONSTRAINT || error.Type() == TRANSACTION)
    error.Throw(prefix);
  throw duckdb::IOException(error.ExtraInfo(), prefix + error.RawMessage());
}

Pool::Place::~Place() {
  const std::scoped_lock lock(pool_->mutex_);
  if (connection_) pool_->idle_.push_back(std::move(connection_));
  --pool_->taken_;
  pool_->freed_.notify_all();
}

SourceConnection& Pool::Place::connect(const Condition& is_cancelled) try {
  if (connection_ && !connection_->is_alive()) connection_.reset();
  if (!connection_)
    connection_ =
        BackgroundCall([source = pool_->source_] { return open(*source); }).await(is_cancelled);
  return *connection_;
} catch (const std::exception& error) {
  throw_from_source(name_, error);
}

void Pool::Place::use(const Condition& is_cancelled, const Act& act, const Condition& is_unwanted) {
  auto connection = std::move(connection_);
  Halt halt(connection);
  try {
    const std::jthread watcher([&](const std::stop_token& has_returned) {
      watch(has_returned, is_cancelled, is_unwanted, halt);
    });
    act(*connection);
  } catch (const std::exception& error) {
    if (!halt.has_closed() && !is_cancelled()) throw_from_source(name_, error);
    halt.close();
    throw duckdb::InterruptException();
  }
  if (!halt.has_closed()) connection_ = std::move(connection);
}

std::unique_ptr<Pool::Place> Pool::enter(const std::string& name, const Condition& is_cancelled) {
  const auto deadline = Clock::now() + kLongestWait;
  std::unique_lock lock(mutex_);
  while (true) {
    ++waiting_;
    const bool is_free = freed_.wait_for(lock, kCancelCheck, [&] { return taken_ < cap(); });
    --waiting_;
    if (is_free) return take_place(name, Purpose::here);
    if (is_cancelled()) throw duckdb::InterruptException();
    if (Clock::now() < deadline) continue;
    throw duckdb::IOException(
        "Source \"%s\": all %d connections have been busy for %d minutes. Finish open transactions "
        "and results, or attach it with a higher MAX_CONNECTIONS",
        name, cap(), kLongestWait.count());
  }
}

std::unique_ptr<Pool::Place> Pool::try_to_enter(const std::string& name, Purpose purpose) {
  const std::scoped_lock lock(mutex_);
  return taken_ + waiting_ < cap() ? take_place(name, purpose) : nullptr;
}

std::unique_ptr<Pool::Place> Pool::take_place(const std::string& name, Purpose purpose) {
  ++taken_;
  Connection connection;
  if (!idle_.empty() && (purpose == Purpose::here || taken_ + idle_.size() > cap())) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  if (purpose == Purpose::elsewhere) connection.reset();
  return std::make_unique<Place>(shared_from_this(), name, std::move(connection));
}

void Pool::note_unshared(std::string cause) {
  const std::scoped_lock lock(mutex_);
  unshared_ = std::move(cause);
  unshared_until_ = Clock::now() + kUnsharedFor;
}

std::string Pool::why_unshared() {
  const std::scoped_lock lock(mutex_);
  return Clock::now() < unshared_until_ ? unshared_ : "";
}

void Attachment::use(const Condition& is_cancelled, const Act& act) const {
  const auto place = pool->enter(name, is_cancelled);
  place->connect(is_cancelled);
  place->use(is_cancelled, act);
}

}  // namespace scoter
