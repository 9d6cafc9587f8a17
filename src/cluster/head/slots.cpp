#include "cluster/head/slots.hpp"

namespace scoter {

Slots::Slots(std::span<const size_t> worker_threads, size_t first_turn)
    : capacity_(worker_threads) {
  for (const size_t threads : worker_threads) {
    const size_t worker = add(threads);
    change(worker, [&](Place& place) {
      place.turn = (worker + (first_turn % worker_threads.size())) % worker_threads.size();
    });
    shares_before_.push_back(shares_before_.back() + places_[worker].shares);
  }
}

// A second task fills the cores that the first leaves idle while it starts and ends.
size_t Slots::add(size_t threads) {
  const size_t shares = capacity_.shares_of(threads);
  places_.push_back({.shares = shares, .slots = std::max<size_t>(shares, threads > 1 ? 2 : 1)});
  shares_ += shares;
  ++counts_[0];
  free_.insert(rank_of(places_.size() - 1));
  return places_.size() - 1;
}

Slots::Rank Slots::rank_of(size_t worker) const {
  const Place& place = places_[worker];
  const auto shares = static_cast<double>(place.shares);
  return {place.standing, static_cast<double>(place.running + place.others) / shares,
          place.busy_seconds / shares, place.turn, worker};
}

void Slots::change(size_t worker, const std::function<void(Place&)>& edit) {
  Place& place = places_[worker];
  if (place.standing == Standing::lost) return;
  free_.erase(rank_of(worker));
  --counts_.at(static_cast<size_t>(place.standing));
  edit(place);
  ++counts_.at(static_cast<size_t>(place.standing));
  if (place.standing != Standing::lost && place.running < place.slots)
    free_.insert(rank_of(worker));
}

void Slots::enter(size_t worker) {
  change(worker, [](Place& place) { ++place.running; });
}

void Slots::leave(size_t worker, double seconds) {
  change(worker, [&](Place& place) {
    --place.running;
    place.busy_seconds += seconds;
  });
}

void Slots::note_others(size_t worker, size_t tasks) {
  if (places_[worker].others != tasks) change(worker, [&](Place& place) { place.others = tasks; });
}

void Slots::note_slow(size_t worker, double times_slower, double until) {
  if (places_[worker].standing > Standing::slow) return;
  slow_.insert(worker);
  change(worker, [&](Place& place) {
    place.standing = Standing::slow;
    place.times_slower = times_slower;
    place.slow_until = until;
  });
}

void Slots::forgive(double now) {
  std::erase_if(slow_, [&](size_t worker) {
    if (is_slow(worker) && now >= places_[worker].slow_until)
      change(worker, [](Place& place) { place.standing = Standing::good; });
    return !is_slow(worker);
  });
}

void Slots::avoid(size_t worker, bool is_avoided) {
  change(worker, [&](Place& place) {
    if (is_avoided || place.standing == Standing::avoided)
      place.standing = is_avoided ? Standing::avoided : Standing::good;
  });
}

void Slots::lose(size_t worker) {
  change(worker, [](Place& place) { place.standing = Standing::lost; });
}

bool Slots::has_a_good_one_besides(size_t worker) const {
  return with(Standing::good) > (places_[worker].standing == Standing::good ? 1 : 0);
}

bool Slots::may_take(size_t worker, size_t waiting_tasks) const {
  const Place& place = places_[worker];
  if (place.running >= place.slots) return false;
  switch (place.standing) {
    case Standing::good:
      return true;
    case Standing::slow:
      return static_cast<double>(waiting_tasks) >=
             place.times_slower * static_cast<double>(with(Standing::good));
    case Standing::avoided:
      return with(Standing::good) + with(Standing::slow) == 0;
    case Standing::lost:
      break;
  }
  return false;
}

std::optional<size_t> Slots::best(size_t waiting_tasks) const {
  if (free_.empty()) return std::nullopt;
  const size_t worker = std::get<4>(*free_.begin());
  return may_take(worker, waiting_tasks) ? std::optional(worker) : std::nullopt;
}

std::optional<size_t> Slots::idle_besides(size_t worker) const {
  for (const Rank& rank : free_ | std::views::take(2)) {
    const size_t other = std::get<4>(rank);
    const Place& place = places_[other];
    if (other != worker && place.standing == Standing::good && place.running < place.shares)
      return other;
  }
  return std::nullopt;
}

std::optional<size_t> Slots::home_of(size_t task, size_t tasks) const {
  const size_t workers = shares_before_.size() - 1;
  if (workers == 0 || tasks < workers || task >= tasks) return std::nullopt;
  if (tasks < shares_before_.back()) return IndexRange::part_of(task, workers, tasks);
  const size_t share = IndexRange::part_of(task, shares_before_.back(), tasks);
  return std::ranges::upper_bound(shares_before_, share) - shares_before_.begin() - 1;
}

IndexRange Slots::tasks_of(size_t worker, size_t tasks) const {
  const size_t workers = shares_before_.size() - 1;
  if (tasks < workers || worker >= workers) return {};
  const size_t shares = shares_before_.back();
  if (tasks < shares) return IndexRange::part(worker, workers, tasks);
  return {shares_before_[worker] * tasks / shares, shares_before_[worker + 1] * tasks / shares};
}

}  // namespace scoter
