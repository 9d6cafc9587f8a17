#include "cluster/protocol/fetching.hpp"

#include <condition_variable>
#include <deque>

#include "base/clock.hpp"

namespace scoter {
namespace {

constexpr uint64_t kLeastReplyBytes = uint64_t{32} << 10U;
constexpr uint64_t kMostReplyBytes = uint64_t{2} << 20U;
constexpr std::chrono::milliseconds kWaitBeat{100};
// Waiting for pages that come faster than this is no stall.
constexpr double kLeastBytesPerSecond = 10e6;

// The pages of one holder.
struct Origin {
  std::string name;
  std::shared_ptr<Worker> worker;
  std::vector<PageRun> left;
  bool is_asked = false;
  std::deque<SentPage> arrived;
  uint64_t arrived_bytes = 0;
  double waited_seconds = 0;
};

// What a stream shares with the replies that are on their way, which may outlast it.
struct Arrivals {
  void add(size_t number, std::variant<Failure, PageReply> answer) {
    std::unique_lock lock(mutex);
    Origin& origin = origins[number];
    if (auto* failed = std::get_if<Failure>(&answer)) {
      if (!failure) failure.emplace(number, std::move(*failed));
    } else {
      auto& [pages, whole_runs, pages_of_the_next] = std::get<PageReply>(answer);
      origin.is_asked = false;
      origin.left.erase(
          origin.left.begin(),
          origin.left.begin() + static_cast<ptrdiff_t>(std::min(whole_runs, origin.left.size())));
      if (!origin.left.empty()) origin.left[0].pages.first += pages_of_the_next;
      const bool was_empty = origin.arrived.empty();
      for (SentPage& page : pages) {
        origin.waited_seconds -= static_cast<double>(page.bytes.view.size()) / kLeastBytesPerSecond;
        origin.arrived_bytes += page.bytes.view.size();
        origin.arrived.push_back(std::move(page));
      }
      if (was_empty) line_up(number);
    }
    if (!is_ready()) return;
    lock.unlock();
    changed.notify_one();
  }

  void line_up(size_t number) {
    const Origin& origin = origins[number];
    if (origin.arrived.empty() && !origin.left.empty()) {
      missing.insert(number);
      return;
    }
    missing.erase(number);
    if (!origin.arrived.empty()) line.emplace(in_order ? origin.arrived[0].task : turn++, number);
  }

  bool is_ready() const { return failure || missing.empty() || (!in_order && !line.empty()); }

  std::mutex mutex;
  std::condition_variable_any changed;
  bool in_order = true;
  std::vector<Origin> origins;
  std::set<std::pair<uint64_t, size_t>> line;  // the origins that have a page, the next one first
  std::set<size_t> missing;                    // those that have none yet, but aren't done
  uint64_t turn = 0;
  std::optional<std::pair<size_t, Failure>> failure;
};

class FetchedPages final : public PageStream {
 public:
  FetchedPages(std::vector<Origin> origins, const Wanted& wanted, const Fetching& fetching)
      : fetching_(fetching),
        reply_bytes_(std::clamp(wanted.ahead_bytes / std::max<size_t>(origins.size(), 1),
                                kLeastReplyBytes, kMostReplyBytes)) {
    const size_t count = origins.size();
    arrivals_->in_order = wanted.in_order;
    arrivals_->origins = std::move(origins);
    for (size_t number = 0; number < count; ++number) arrivals_->line_up(number);
    for (size_t number = 0; number < count; ++number)
      ask_if_there_is_room(number, std::unique_lock(arrivals_->mutex));
  }

  std::optional<Bytes> next() override {
    std::unique_lock lock(arrivals_->mutex);
    while (!arrivals_->is_ready()) wait(lock);
    if (const auto failure = arrivals_->failure) {
      lock.unlock();
      if (failure->second.is_unreachable && fetching_.on_lost)
        fetching_.on_lost(arrivals_->origins[failure->first].name);
      failure->second.raise();
    }
    if (arrivals_->line.empty()) return std::nullopt;
    const size_t number = arrivals_->line.extract(arrivals_->line.begin()).value().second;
    Origin& origin = arrivals_->origins[number];
    Bytes page = std::move(origin.arrived.front().bytes);
    origin.arrived.pop_front();
    origin.arrived_bytes -= page.view.size();
    arrivals_->line_up(number);
    ask_if_there_is_room(number, std::move(lock));
    return page;
  }

 private:
  void ask_if_there_is_room(size_t number, std::unique_lock<std::mutex> lock) {
    Origin& origin = arrivals_->origins[number];
    if (origin.is_asked || origin.left.empty() || origin.arrived_bytes > reply_bytes_) return;
    origin.is_asked = true;
    const PageRequest request{fetching_.query, origin.left, reply_bytes_, fetching_.compression};
    lock.unlock();
    origin.worker->fetch(request, [arrivals = std::weak_ptr(arrivals_), number](auto answer) {
      if (const auto own = arrivals.lock()) own->add(number, std::move(answer));
    });
  }

  void wait(std::unique_lock<std::mutex>& lock) {
    const auto start = std::chrono::steady_clock::now();
    const bool was_alone = arrivals_->missing.size() == 1;
    Origin& awaited = arrivals_->origins[*arrivals_->missing.begin()];
    arrivals_->changed.wait_for(lock, fetching_.stop, kWaitBeat,
                                [&] { return arrivals_->is_ready(); });
    if (fetching_.stop.stop_requested()) throw duckdb::InterruptException();
    if (!was_alone) return;
    const double waited = awaited.waited_seconds =
        std::max(awaited.waited_seconds + seconds_since(start), 0.0);
    lock.unlock();
    fetching_.on_wait(awaited.name, waited);
    lock.lock();
  }

  const Fetching& fetching_;
  uint64_t reply_bytes_;
  std::shared_ptr<Arrivals> arrivals_ = std::make_shared<Arrivals>();
};

Origin carried_pages(const Directory& directory, const Wanted& wanted) {
  Origin origin;
  size_t number = 0;
  for (const auto& [tasks, partitions] : wanted.slices) {
    for (const SentPage& page : entries_of(directory.carried, tasks)) {
      if (!partitions.contains(page.partition) || !wanted.pages.contains(number++)) continue;
      origin.arrived.push_back(page);
      origin.arrived_bytes += page.bytes.view.size();
    }
  }
  return origin;
}

}  // namespace

std::unique_ptr<PageStream> fetch_pages(const Directory& directory, const Wanted& wanted,
                                        const Fetching& fetching) {
  std::map<size_t, std::vector<PageRun>> runs;
  for (const auto& [tasks, partitions] : wanted.slices) {
    const auto needed = Occupancy::of(partitions);
    for (const auto& [task, attempt, holder, occupancy] : entries_of(directory.writers, tasks)) {
      if (occupancy.meets(needed))
        runs[holder].push_back({{directory.stage, task, attempt}, partitions, wanted.pages});
    }
  }
  std::vector<Origin> origins;
  origins.reserve(runs.size() + 1);
  for (auto& [holder, own] : runs) {
    const std::string& name = directory.holders.at(holder);
    origins.push_back({name, fetching.worker_named(name), std::move(own)});
  }
  if (Origin carried = carried_pages(directory, wanted); !carried.arrived.empty())
    origins.push_back(std::move(carried));
  return std::make_unique<FetchedPages>(std::move(origins), wanted, fetching);
}

}  // namespace scoter
