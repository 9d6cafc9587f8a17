#pragma once

#include <condition_variable>
#include <list>

#include "server/user.hpp"

namespace scoter {

/// Keeps the running statements within the server's limit and each user's. A free place goes to the
/// user who runs the fewest, and among those to the one whose last turn was longest ago.
class Queue {
 public:
  /// One statement's claim to a place.
  struct Ticket {
    std::shared_ptr<const User> user;
    /// It only looks at queries, stops one, or ends a transaction. Each user has spare places for
    /// those, as the others may be waiting for just that.
    bool is_urgent = false;
    /// Its transaction may hold a lock or a connection that the running ones wait for, so each user
    /// has spare places for those too.
    bool is_in_the_way = false;
    /// Whether its client has stopped reading. It then loses its place to one that waits.
    std::function<bool()> has_stalled;
    std::function<void()> on_losing_place;
  };

  explicit Queue(size_t most) : most_(most) {}

  /// Each user's, from now on also for those that wait.
  void set_limits(const Users& users);
  /// Returns once the ticket has a place, and calls `on_turn` before it could lose that. Throws
  /// once `is_cancelled`, or Busy if too many wait. The ticket must live until `leave`.
  void enter(const Ticket& ticket, const std::function<bool()>& is_cancelled,
             const std::function<void()>& on_turn);
  void leave(const Ticket& ticket);
  size_t waiting();

 private:
  using Clock = std::chrono::steady_clock;

  void require_room(const Ticket& ticket) const;
  void hand_out();

  const size_t most_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::set<const Ticket*> placed_;
  std::set<const Ticket*> called_;  // among those: their threads haven't woken yet
  std::list<const Ticket*> waiting_;
  std::map<std::string, size_t> limits_;
  std::map<std::string, uint64_t> last_turns_;
  uint64_t turns_ = 0;
  Clock::time_point looked_;
};

/// Whether that is all that this SQL does.
bool is_urgent(const std::string& sql);

}  // namespace scoter
