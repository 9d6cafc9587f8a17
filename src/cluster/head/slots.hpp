#pragma once

#include "plan/stages.hpp"
#include "planner/stages/task_counts.hpp"

namespace scoter {

/// Which workers have room for a task of one query, and which of them should get the next.
class Slots {
 public:
  /// Workers that are alike take turns from `first_turn` on, so that queries begin on different
  /// ones.
  Slots(std::span<const size_t> worker_threads, size_t first_turn);

  /// Gives its number.
  size_t add(size_t threads);
  size_t count() const { return places_.size(); }
  /// With those of the workers that have joined.
  size_t shares() const { return shares_; }
  const Capacity& capacity() const { return capacity_; }

  void enter(size_t worker);
  void leave(size_t worker, double seconds);
  /// The tasks that other queries have there.
  void note_others(size_t worker, size_t tasks);

  /// For a while, it gets a task only if so many wait that it will finish with the others.
  void note_slow(size_t worker, double times_slower, double until);
  /// The same, however many wait.
  void rest(size_t worker, double until) { note_slow(worker, Tasks::kMost + 1, until); }
  void forgive(double now);
  bool is_slow(size_t worker) const { return places_[worker].standing == Standing::slow; }
  /// An avoided worker gets a task only if no other is left.
  void avoid(size_t worker, bool is_avoided);
  void lose(size_t worker);
  bool is_lost(size_t worker) const { return places_[worker].standing == Standing::lost; }
  bool are_all_lost() const { return with(Standing::lost) == places_.size(); }
  bool has_a_good_one_besides(size_t worker) const;

  bool may_take(size_t worker, size_t waiting_tasks) const;
  /// The least busy one that may take a task.
  std::optional<size_t> best(size_t waiting_tasks) const;
  /// A good one with threads to spare.
  std::optional<size_t> idle_besides(size_t worker) const;

  /// In a stage as wide as the cluster, each of the first workers has its own tasks. It then finds
  /// the same partitions of the stage before among its pages, and the same files in its caches.
  std::optional<size_t> home_of(size_t task, size_t tasks) const;
  IndexRange tasks_of(size_t worker, size_t tasks) const;

 private:
  enum class Standing : uint8_t { good, slow, avoided, lost };

  struct Place {
    size_t shares = 1;
    size_t slots = 1;
    size_t turn = 0;
    size_t running = 0;
    size_t others = 0;
    double busy_seconds = 0;
    Standing standing = Standing::good;
    double times_slower = 1;
    double slow_until = 0;
  };

  using Rank = std::tuple<Standing, double, double, size_t, size_t>;

  Rank rank_of(size_t worker) const;
  void change(size_t worker, const std::function<void(Place&)>& edit);
  size_t with(Standing standing) const { return counts_.at(static_cast<size_t>(standing)); }

  Capacity capacity_;
  std::vector<Place> places_;
  size_t shares_ = 0;
  std::vector<size_t> shares_before_{0};  // each of the first workers
  std::set<Rank> free_;
  std::set<size_t> slow_;
  std::array<size_t, 4> counts_{};  // by standing
};

}  // namespace scoter
