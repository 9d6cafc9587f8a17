#include "federation/pool.hpp"

#include "plan/clock.hpp"
#include "plan/errand.hpp"
#include "plan/timeout.hpp"

namespace scoter {
namespace {

// Results that nobody reads hold their connections. Past this, an error is better than a hang.
constexpr std::chrono::minutes kLongestWait{10};

// A source that answers at all has taken a cancel by then.
constexpr std::chrono::seconds kCancelPatience{1};

void cancel(const std::shared_ptr<SourceConnection>& connection) {
  Errand([connection] {
    connection->cancel();
  }).ends_by(std::chrono::steady_clock::now() + kCancelPatience);
}

void watch(const std::stop_token& stop, const std::function<bool()>& is_cancelled,
           const std::shared_ptr<SourceConnection>& connection, bool& cancelled) {
  while (next_beat(stop, kCancelCheck)) {
    if (is_cancelled()) {
      cancelled = true;
      cancel(connection);
      return;
    }
  }
}

}  // namespace

Pool::Place::~Place() {
  if (lasting_) connection_.reset();
  const std::scoped_lock lock(pool_->mutex_);
  if (connection_) pool_->idle_.push_back(std::move(connection_));
  --pool_->taken_;
  if (lasting_) --pool_->lasting_;
  pool_->freed_.notify_all();
}

void Pool::Place::use(const std::string& name, const std::function<bool()>& is_cancelled,
                      const std::function<void(SourceConnection&)>& act) {
  auto connection = std::move(connection_);
  bool cancelled = false;
  try {
    if (connection && !connection->is_alive()) connection.reset();
    if (!connection) {
      connection = Errand([source = pool_->source_] {
                     return std::shared_ptr<SourceConnection>(source->connect());
                   }).await(is_cancelled);
    }
    const std::jthread watcher(
        [&](const std::stop_token& stop) { watch(stop, is_cancelled, connection, cancelled); });
    act(*connection);
  } catch (const std::exception& exception) {
    if (is_cancelled()) {
      if (connection && !cancelled) cancel(connection);
      throw duckdb::InterruptException();
    }
    const std::string prefix = std::format("Source \"{}\": ", name);
    if (dynamic_cast<const Rejection*>(&exception)) throw Rejection(prefix + exception.what());
    const duckdb::ErrorData error(exception);
    if (error.Type() == duckdb::ExceptionType::CONVERSION) error.Throw(prefix);
    throw duckdb::IOException(prefix + error.RawMessage());
  }
  if (!cancelled) connection_ = std::move(connection);
}

std::unique_ptr<Pool::Place> Pool::enter(const std::string& name, Purpose purpose,
                                         const std::function<bool()>& is_cancelled) {
  const bool lasts = purpose == Purpose::lasting;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  std::unique_lock lock(mutex_);
  while (!freed_.wait_for(lock, kCancelCheck,
                          [&] { return taken_ < cap_ && (!lasts || lasting_ + 1 < cap_); })) {
    if (is_cancelled()) throw duckdb::InterruptException();
    if (std::chrono::steady_clock::now() < deadline) continue;
    throw duckdb::IOException(
        "Source \"%s\": all %d connections have been busy for %d minutes. Finish open results, or "
        "attach it with a higher MAX_CONNECTIONS",
        name, cap_, kLongestWait.count());
  }
  ++taken_;
  if (lasts) ++lasting_;
  std::shared_ptr<SourceConnection> connection;
  if (!idle_.empty() && (purpose != Purpose::elsewhere || taken_ + idle_.size() > cap_)) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  if (purpose == Purpose::elsewhere) connection.reset();
  return std::make_unique<Place>(shared_from_this(), std::move(connection), lasts);
}

void Attachment::use(ClientContext& context,
                     const std::function<void(SourceConnection&)>& act) const {
  within_timeout(context, [&] { use(interruption_of(context), act); });
}

}  // namespace scoter
