#include "sources/databases/connections/transaction.hpp"

#include "base/background_call.hpp"

namespace scoter {
namespace {

using Clock = std::chrono::steady_clock;

// A pooler that has no second connection makes its client wait, and taking turns is quicker.
constexpr std::chrono::seconds kJoinPatience{2};

// Ending a transaction takes one round trip. A source that needs longer loses its connection.
constexpr std::chrono::seconds kEndPatience{1};

// Breaking off a commit leaves open how it went, so an interrupt counts only after this.
constexpr std::chrono::seconds kCommitPatience{5};

// How long a statement that ignores stops may go on, for the sake of the transaction.
constexpr std::chrono::seconds kStopPatience{60};

SnapshotConnection& snapshots_of(SourceConnection& connection) {
  return dynamic_cast<SnapshotConnection&>(connection);
}

}  // namespace

void SourceTransaction::end_on(Place place) const {
  if (!place || !place->is_connected()) return;
  try {
    place->use([deadline = Clock::now() + kEndPatience] { return Clock::now() > deadline; },
               [](SourceConnection& connection) { snapshots_of(connection).end(); });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): closing it has ended it too
  }
  if (closes_) place->disconnect();
}

SourceTransaction::Claim SourceTransaction::claim() {
  ++claims_;
  return {this, [self = shared_from_this()](void*) {
            if (--self->claims_ == 0) self->end();
          }};
}

void SourceTransaction::begin(const Condition& is_cancelled) {
  if (has_begun() || has_ended_) return;
  Place place = source_.pool->enter(source_.name, is_cancelled);
  std::string snapshot;
  if (dynamic_cast<SnapshotConnection*>(&place->connect(is_cancelled))) {
    place->use(is_cancelled, [&](SourceConnection& connection) {
      auto* writing = dynamic_cast<WritingConnection*>(&connection);
      snapshot = writing && changes_ != Changes::never
                     ? writing->begin_for_changes(changes_ == Changes::certainly)
                     : snapshots_of(connection).begin();
    });
    if (!place->is_connected()) throw duckdb::InterruptException();
  } else {
    place.reset();
  }
  {
    const std::scoped_lock lock(mutex_);
    has_begun_ = true;
    has_snapshots_ = place != nullptr;
    snapshot_ = std::move(snapshot);
  }
  if (place) give_back(std::move(place));
}

bool SourceTransaction::has_begun() {
  const std::scoped_lock lock(mutex_);
  return has_begun_;
}

std::string SourceTransaction::snapshot() {
  const std::scoped_lock lock(mutex_);
  return has_changes_ ? "" : snapshot_;
}

void SourceTransaction::run(const Condition& is_unwanted, const Act& act) {
  const Condition is_cancelled = [&] { return interrupted_ || is_unwanted(); };
  std::unique_lock lock(mutex_);
  if (!has_snapshots_) {
    lock.unlock();
    source_.use(is_cancelled, act);
    return;
  }
  while (!pinned_) {
    if (is_cancelled()) throw duckdb::InterruptException();
    if (is_lost_ || has_ended_) {
      throw duckdb::IOException(
          "Source \"%s\": the connection that held this transaction's snapshot has closed. Run the "
          "transaction again",
          source_.name);
    }
    lock.unlock();
    if (Place joined = try_to_join(is_cancelled)) {
      const std::shared_ptr<void> ending(nullptr, [&](void*) { end_on(std::move(joined)); });
      run_on(*joined, is_unwanted, act);
      return;
    }
    lock.lock();
    ++waiters_;
    freed_.wait_for(lock, kCancelCheck, [&] { return pinned_ != nullptr; });
    --waiters_;
  }
  Place pinned = std::move(pinned_);
  lock.unlock();
  const std::shared_ptr<void> turn(nullptr, [&](void*) { give_back(std::move(pinned)); });
  run_on(*pinned, is_unwanted, act);
}

void SourceTransaction::change(const Condition& is_unwanted,
                               const std::function<void(WritingConnection&)>& act) {
  has_changes_ = true;
  run(is_unwanted, [&](SourceConnection& connection) {
    auto& writing = dynamic_cast<WritingConnection&>(connection);
    writing.open_change();
    act(writing);
    writing.keep_change();
  });
}

void SourceTransaction::commit() {
  if (!has_changes_) return;
  std::unique_lock lock(mutex_);
  // A read that a limit has ended may still be on its way out.
  freed_.wait_for(lock, kStopPatience, [&] { return pinned_ || is_lost_; });
  const Place place = std::move(pinned_);
  has_ended_ = true;
  lock.unlock();
  if (!place) {
    throw duckdb::IOException(
        "Source \"%s\": the connection that held this transaction has closed, so nothing changed",
        source_.name);
  }
  const auto start = Clock::now();
  try {
    place->use([&] { return interrupted_ && Clock::now() > start + kCommitPatience; },
               [](SourceConnection& own) { dynamic_cast<WritingConnection&>(own).commit(); });
  } catch (const Rejection& rejection) {
    throw duckdb::IOException(rejection.what());
  } catch (const std::exception& exception) {
    const duckdb::ErrorData error(exception);
    using enum duckdb::ExceptionType;
    if (error.Type() != IO && error.Type() != INTERRUPT) throw;
    throw duckdb::IOException(
        "%s. The commit broke off, so the source \"%s\" has either all of the changes or none",
        error.RawMessage(), source_.name);
  }
  if (closes_) place->disconnect();
}

SourceTransaction::Place SourceTransaction::try_to_join(const Condition& is_cancelled) {
  const std::string name = snapshot();
  if (name.empty() || !source_.pool->why_unshared().empty()) return nullptr;
  Place place = source_.pool->try_to_enter(source_.name, Pool::Purpose::here);
  if (!place) return nullptr;
  try {
    place->connect(is_cancelled);
    place->use(is_cancelled, [&](SourceConnection& connection) {
      snapshots_of(connection).join(name, kJoinPatience);
    });
  } catch (const duckdb::IOException& error) {
    if (!has_ended_) source_.pool->note_unshared(duckdb::ErrorData(error).RawMessage());
  }
  return place->is_connected() ? std::move(place) : nullptr;
}

// Closing the connection is the quickest way out of a statement, but later ones need the snapshot.
void SourceTransaction::run_on(Pool::Place& place, const Condition& is_unwanted, const Act& act) {
  std::exception_ptr error;
  std::atomic<bool> has_broken_off = false;
  std::atomic<Clock::time_point> last_wanted = Clock::now();
  const Condition must_stop = [&] { return has_broken_off || is_unwanted(); };
  const Condition gives_up = [&] {
    if (interrupted_) return true;
    if (must_stop())
      return has_ended_ || claims_ < 2 || Clock::now() > last_wanted.load() + kStopPatience;
    last_wanted = Clock::now();
    return false;
  };
  const auto statement = [&](SourceConnection& connection) {
    try {
      act(connection);
    } catch (const Rejection&) {
      error = std::current_exception();
    } catch (const std::exception&) {
      if (gives_up()) throw;
      error = std::current_exception();
      has_broken_off = true;
      if (gives_up()) throw;
    }
    snapshots_of(connection).discard();
  };
  try {
    place.use(gives_up, statement, must_stop);
    if (place.is_connected())
      place.use(gives_up, [](SourceConnection& own) { snapshots_of(own).recover(); });
  } catch (const std::exception&) {
    if (!error) throw;
  }
  try {
    if (error) std::rethrow_exception(error);
  } catch (const std::exception& cause) {
    if (interrupted_ || is_unwanted()) throw duckdb::InterruptException();
    throw_from_source(source_.name, cause);
  }
}

void SourceTransaction::give_back(Place pinned) {
  std::unique_lock lock(mutex_);
  is_lost_ = !pinned->is_connected();
  if (!is_lost_ && !has_ended_) pinned_ = std::exchange(pinned, nullptr);
  freed_.notify_all();
  lock.unlock();
  end_on(std::move(pinned));
}

void SourceTransaction::end() {
  std::unique_lock lock(mutex_);
  has_ended_ = true;
  Place pinned = std::move(pinned_);
  lock.unlock();
  end_on(std::move(pinned));
}

}  // namespace scoter
