#include "cluster/worker/admission.hpp"

namespace scoter {
namespace {

// Queries within this factor of each other's time share the places. With the least time below, a
// new query waits at most a second for tasks that are already running.
constexpr int kPeerFactor = 4;
constexpr std::chrono::milliseconds kLeastTime{250};

// Running tasks grow old without any event.
constexpr std::chrono::milliseconds kRecheck{100};

}  // namespace

void Admission::set_places(size_t places) {
  const std::scoped_lock lock(mutex_);
  places_ = places;
}

size_t Admission::count(bool started) const {
  const std::scoped_lock lock(mutex_);
  return static_cast<size_t>(std::ranges::count_if(
      entries_, [&](const Entry& entry) { return entry.started.has_value() == started; }));
}

void Admission::between_tasks(const std::function<void()>& use) const {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::none_of(entries_, [](const Entry& entry) { return entry.started.has_value(); }))
    use();
}

bool Admission::has_room(const Entry& entry, Clock::time_point now) const {
  const auto bound = kPeerFactor * (entry.account->used + kLeastTime);
  size_t peers = 0;
  bool is_earlier = true;
  for (const Entry& other : entries_) {
    is_earlier &= &other != &entry;
    if (other.started && (other.alone || entry.alone)) return false;
    // The worker empties for one that must run alone, but short queries still pass.
    if (is_earlier && other.alone && entry.account->used > kLeastTime) return false;
    if (other.started && other.account->used + (now - *other.started) < bound) ++peers;
  }
  return peers < places_;
}

bool Admission::is_next(const Entry& entry) const {
  const auto now = Clock::now();
  const auto first = std::ranges::find_if(
      entries_, [&](const Entry& other) { return !other.started && has_room(other, now); });
  return first != entries_.end() && &*first == &entry;
}

std::shared_ptr<void> Admission::enter(Account& account, bool alone, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.insert(entries_.end(), {&account, alone});
  while (!changed_.wait_for(lock, stop, kRecheck, [&] { return is_next(*entry); })) {
    if (!stop.stop_requested()) continue;
    entries_.erase(entry);
    throw duckdb::InterruptException();
  }
  const auto started = Clock::now();
  entry->started = started;
  changed_.notify_all();
  return {&account, [this, entry, started](Account* own) {
            const std::scoped_lock leaving(mutex_);
            own->used += Clock::now() - started;
            entries_.erase(entry);
            changed_.notify_all();
          }};
}

}  // namespace scoter
