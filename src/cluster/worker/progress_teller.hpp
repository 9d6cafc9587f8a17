#pragma once

#include <ctime>

#include "base/clock.hpp"
#include "cluster/protocol/worker.hpp"
#include "cluster/worker/admission.hpp"

namespace scoter {

/// Tells the head now and then how an attempt is getting on. Any of its threads may call it.
class ProgressTeller {
 public:
  ProgressTeller(const AttemptId& id, double interval_seconds, const Worker::OnEvent& on_event,
                 const Admission& tasks)
      : latest_{.id = id},
        interval_seconds_(interval_seconds),
        on_event_(on_event),
        tasks_(tasks) {}

  void step(const std::function<double()>& share_done) {
    const std::scoped_lock lock(mutex_);
    if (!is_due()) return;
    latest_.done = share_done();
    latest_.waits_for.clear();
    tell();
  }

  void wait(const std::string& worker, double seconds) {
    const std::scoped_lock lock(mutex_);
    has_waited_ = true;
    if (!is_due()) return;
    latest_.waits_for = worker;
    latest_.waited_seconds = seconds;
    tell();
  }

 private:
  bool is_due() const { return seconds_since(start_) >= told_at_ + interval_seconds_; }

  void tell() {
    const double now = seconds_since(start_);
    const std::clock_t cpu = std::clock();
    const double used = static_cast<double>(cpu - cpu_when_told_) / CLOCKS_PER_SEC;
    latest_.cpu_seconds += used / static_cast<double>(std::max<size_t>(tasks_.running(), 1));
    if (!std::exchange(has_waited_, false)) {
      working_seconds_ += now - told_at_;
      cpu_seconds_ += used;
      latest_.cores = cpu_seconds_ / working_seconds_;
    }
    told_at_ = now;
    cpu_when_told_ = cpu;
    on_event_(latest_);
  }

  std::mutex mutex_;
  Advanced latest_;
  double interval_seconds_;
  const Worker::OnEvent& on_event_;
  const Admission& tasks_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double told_at_ = 0;
  std::clock_t cpu_when_told_ = std::clock();
  bool has_waited_ = false;  // since then
  double working_seconds_ = 0;
  double cpu_seconds_ = 0;
};

}  // namespace scoter
