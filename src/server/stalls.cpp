#include "server/stalls.hpp"

#include "base/clock.hpp"

namespace scoter {
namespace {

constexpr std::chrono::milliseconds kInterval{250};
// They don't count as running, but each holds a thread and some memory.
constexpr size_t kMostStalled = 256;
// How long one that is too large to run ahead may keep what others lack.
constexpr std::chrono::seconds kLongestInTheWay{10};

}  // namespace

Stalls::Stalls(Activity& activity, std::chrono::seconds longest)
    : activity_(activity), longest_(longest), thread_([this](const std::stop_token& stop) {
        while (next_beat(stop, kInterval)) relieve();
      }) {}

void Stalls::watch(const std::shared_ptr<Answer>& answer) {
  const std::scoped_lock lock(mutex_);
  answers_.push_back(answer);
}

std::vector<std::shared_ptr<Answer>> Stalls::stalled() {
  std::unique_lock lock(mutex_);
  std::erase_if(answers_, [](const auto& answer) { return answer.expired(); });
  const auto all = answers_;
  lock.unlock();
  std::multimap<Activity::Clock::duration, std::shared_ptr<Answer>> by_time;
  for (const auto& weak : all) {
    if (const auto answer = weak.lock(); answer && answer->stall() >= Activity::kStall)
      by_time.emplace(answer->stall(), answer);
  }
  const auto shortest_first = std::views::values(by_time);
  return {shortest_first.begin(), shortest_first.end()};
}

void Stalls::relieve() {
  const Activity::Wants wants = activity_.wants();
  size_t count = 0;
  for (const auto& answer : stalled()) {
    const bool is_in_the_way =
        (wants.source && answer->holds_source()) || (wants.workers && answer->holds_workers());
    if (answer->is_cancelled()) {
      answer->abandon("their query was cancelled");
    } else if (answer->stall() > longest_) {
      answer->abandon(std::format("nobody read them for {} seconds", longest_.count()));
    } else if (++count > kMostStalled ||
               (is_in_the_way && !answer->run_ahead() && answer->stall() > kLongestInTheWay)) {
      answer->abandon("they weren't being read, and other clients needed what their query held");
    }
  }
}

}  // namespace scoter
