#include "base/elastic_pool.hpp"

#include <utility>

namespace scoter {

void ElasticPool::run(std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (jobs_.size() >= waiting_) {
    std::list<std::thread> added(1);
    added.front() = std::thread([this, self = added.begin()] { work(self); });
    threads_.splice(threads_.end(), added);
  }
  jobs_.push_back(std::move(job));
  lock.unlock();
  queued_.notify_one();
}

void ElasticPool::work(std::list<std::thread>::iterator self) {
  std::unique_lock lock(mutex_);
  while (true) {
    ++waiting_;
    queued_.wait_for(lock, kLinger, [&] { return !jobs_.empty() || is_joining_; });
    --waiting_;
    if (jobs_.empty()) break;
    auto job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
  }
  // Each thread joins the one that ended before it.
  std::thread earlier = std::exchange(last_ended_, std::move(*self));
  threads_.erase(self);
  const bool is_idle = threads_.empty() && !is_joining_;
  ended_.notify_all();
  lock.unlock();
  if (earlier.joinable()) earlier.join();
  if (is_idle && on_idle_) on_idle_();
}

void ElasticPool::join() {
  std::unique_lock lock(mutex_);
  is_joining_ = true;
  queued_.notify_all();
  ended_.wait(lock, [&] { return threads_.empty(); });
  is_joining_ = false;
  std::thread last = std::move(last_ended_);
  lock.unlock();
  if (last.joinable()) last.join();
}

}  // namespace scoter
