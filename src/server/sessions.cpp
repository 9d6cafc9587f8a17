#include "server/sessions.hpp"

#include <condition_variable>

#include "base/clock.hpp"
#include "base/random_name.hpp"
#include "server/errors.hpp"
#include "server/peers.hpp"

namespace scoter {
namespace {

// Drivers close theirs, so only a leak gets here.
constexpr size_t kMostPrepared = 10'000;
// Drivers come for the rows at once. Until then a query keeps its sources' connections.
constexpr std::chrono::seconds kUnreadRowsLast{60};
// gRPC's clients connect again by themselves. But until then others can't change what they changed.
constexpr std::chrono::seconds kOrphanedWritesLast{5};
constexpr std::chrono::milliseconds kSweepInterval{500};

}  // namespace

ClientSession::ClientSession(duckdb::DuckDB& database, SharedConnection& server,
                             const Accounts& accounts, std::shared_ptr<const User> user,
                             Driver driver)
    : id_(random_name()), client_(database, server, accounts, std::move(user), driver) {}

std::string ClientSession::begin() {
  std::unique_lock lock(mutex_);
  std::string transaction = new_handle();
  lock.unlock();
  client_.begin(transaction);
  return transaction;
}

std::string ClientSession::prepare(Command command) {
  const std::scoped_lock lock(mutex_);
  if (prepared_.size() >= kMostPrepared)
    throw duckdb::InvalidInputException("A session can have %d prepared statements. Close some",
                                        kMostPrepared);
  return prepared_.emplace(new_handle(), std::move(command)).first->first;
}

Command& ClientSession::find(const std::string& handle) {
  const auto found = prepared_.find(handle);
  if (found == prepared_.end())
    throw duckdb::InvalidInputException("This prepared statement has been closed");
  return found->second;
}

Command ClientSession::prepared(const std::string& handle) {
  const std::scoped_lock lock(mutex_);
  Command command = find(handle);
  const std::string open = client_.transaction().id;
  if (open.empty()) return command;
  if (command.transaction.empty()) {
    throw duckdb::TransactionException(
        "This statement was prepared outside the session's transaction. Prepare it again");
  }
  command.transaction = open;
  return command;
}

void ClientSession::bind(const std::string& handle, Parameters parameters) {
  const std::scoped_lock lock(mutex_);
  find(handle).parameters = std::make_shared<Parameters>(std::move(parameters));
}

void ClientSession::unprepare(const std::string& handle) {
  const std::scoped_lock lock(mutex_);
  prepared_.erase(handle);
}

std::string ClientSession::offer(Rows rows) {
  const std::scoped_lock lock(mutex_);
  return rows_.emplace(new_handle(), std::move(rows)).first->first;
}

ClientSession::Rows ClientSession::take(const std::string& handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = rows_.find(handle);
  if (found == rows_.end() || !found->second.reader) {
    throw duckdb::InvalidInputException(
        "These rows are gone: they were read or cancelled, or nobody came for them in %d seconds",
        kUnreadRowsLast.count());
  }
  return {std::exchange(found->second.reader, nullptr), found->second.control};
}

bool ClientSession::cancel(const std::string& handle) {
  std::unique_lock lock(mutex_);
  const auto rows = rows_.extract(handle);
  lock.unlock();
  if (!rows || rows.mapped().alive.expired()) return false;
  rows.mapped().control.cancel();
  return true;
}

void ClientSession::cancel_all() {
  std::unique_lock lock(mutex_);
  const auto all = std::exchange(rows_, {});
  lock.unlock();
  for (const auto& [handle, rows] : all) rows.control.cancel();
}

void ClientSession::tidy() {
  std::vector<std::shared_ptr<arrow::RecordBatchReader>> unread;  // end after the lock
  const std::scoped_lock lock(mutex_);
  for (auto& [handle, rows] : rows_) {
    if (rows.reader && Clock::now() - rows.made > kUnreadRowsLast)
      unread.push_back(std::exchange(rows.reader, nullptr));
  }
  std::erase_if(rows_, [](const auto& entry) { return entry.second.alive.expired(); });
}

Sessions::Sessions(duckdb::DuckDB& database, SharedConnection& server, const Accounts& accounts,
                   const ServerOptions& options)
    : database_(database),
      server_(server),
      accounts_(accounts),
      most_(options.max_sessions),
      idle_(options.idle_seconds),
      sweeper_([this](const std::stop_token& stop) {
        while (next_beat(stop, kSweepInterval)) sweep();
      }) {}

std::shared_ptr<ClientSession> Sessions::open(const std::shared_ptr<const User>& user,
                                              const std::string& peer, Driver driver) {
  refuse_lost_transaction(*user, peer);
  auto session = std::make_shared<ClientSession>(database_, server_, accounts_, user, driver);
  std::shared_ptr<ClientSession> replaced;  // ends after the lock
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= most_) replaced = make_room();
  entries_.emplace(session->id(), Entry{session, peer});
  return session;
}

// After its BEGIN, a client that never sends an id back would commit each statement by itself.
void Sessions::refuse_lost_transaction(const User& user, const std::string& peer) {
  std::unique_lock lock(mutex_);
  const auto lost = std::ranges::find_if(entries_, [&](const auto& item) {
    if (item.second.is_resumed || item.second.peer != peer ||
        item.second.session->client().user().name != user.name)
      return false;
    const auto transaction = item.second.session->client().transaction();
    return transaction.is_open && transaction.id.empty();
  });
  if (lost == entries_.end()) return;
  const auto ended = entries_.extract(lost);
  lock.unlock();
  throw duckdb::TransactionException(
      "BEGIN was rolled back, because this client doesn't send its session back. Make it keep "
      "cookies, or use the action BeginTransaction");
}

// Few drivers close their session when they hang up. And a client that never sends an id back
// leaves one behind with each call.
std::shared_ptr<ClientSession> Sessions::make_room() {
  const ConnectedPeers peers;
  auto spare = entries_ | std::views::values | std::views::filter([&](const Entry& entry) {
                 return entry.session.use_count() == 1 &&
                        (!peers.has(entry.peer) ||
                         (!entry.is_resumed && !entry.session->client().transaction().is_open));
               });
  const auto first = std::ranges::min_element(
      spare, {}, [&](const Entry& entry) { return std::pair(peers.has(entry.peer), entry.used); });
  if (first == spare.end()) {
    throw Busy(std::format(
        "Too many sessions: {} are open already. Close some, or raise --max-sessions", most_));
  }
  auto session = (*first).session;
  entries_.erase(session->id());
  return session;
}

Sessions::Entry& Sessions::find(const User& user, const std::string& id) {
  const auto found = entries_.find(id);
  if (found == entries_.end() || !found->second.session->client().user().is_like(user)) {
    throw duckdb::InvalidInputException(
        "This session has ended: it was closed, cut off or idle for %d seconds, its user's rights "
        "have changed, or the server was restarted. Connect again",
        idle_.count());
  }
  found->second.used = ClientSession::Clock::now();
  return found->second;
}

std::shared_ptr<ClientSession> Sessions::resume(const User& user, const std::string& id,
                                                const std::string& peer) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = find(user, id);
  entry.is_resumed = true;
  entry.peer = peer;
  return entry.session;
}

std::shared_ptr<ClientSession> Sessions::owner_of(const User& user, const std::string& handle) {
  const std::scoped_lock lock(mutex_);
  return find(user, handle.substr(0, handle.find('-'))).session;
}

void Sessions::close(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.extract(id);
  lock.unlock();
  if (entry) entry.mapped().session->cancel_all();
}

void Sessions::close_outdated() {
  std::vector<std::string> outdated;
  std::unique_lock lock(mutex_);
  for (const auto& [id, entry] : entries_) {
    if (!accounts_.has(entry.session->client().user())) outdated.push_back(id);
  }
  lock.unlock();
  for (const auto& id : outdated) close(id);
}

size_t Sessions::size() {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

void Sessions::sweep() {
  std::vector<std::shared_ptr<ClientSession>> all;
  {
    const std::scoped_lock lock(mutex_);
    const auto now = ClientSession::Clock::now();
    for (auto& [id, entry] : entries_) {
      if (entry.session.use_count() > 1) entry.used = now;
      all.push_back(entry.session);
    }
    std::optional<ConnectedPeers> peers;
    const auto has_orphaned_writes = [&](const Entry& entry) {
      return now - entry.used > kOrphanedWritesLast &&
             entry.session->client().transaction().has_written &&
             !(peers ? *peers : peers.emplace()).has(entry.peer);
    };
    std::erase_if(entries_, [&](const auto& item) {
      return now - item.second.used > idle_ || has_orphaned_writes(item.second);
    });
  }
  for (const auto& session : all) session->tidy();
}

}  // namespace scoter
