#pragma once

#include <algorithm>
#include <vector>

namespace scoter {

/// How long the tasks of one stage take, and whether a second attempt at one would end sooner.
class Pace {
 public:
  /// A busy machine holds up any process for about so long.
  static constexpr double kLeastSeconds = 0.25;

  void note_finished(double seconds) {
    latest_.resize(std::min(finished_ + 1, kRemembered));
    latest_[finished_++ % kRemembered] = seconds;
    total_seconds_ += seconds;
    auto sorted = latest_;
    const auto long_one = sorted.begin() + (std::ssize(sorted) * 9 / 10);
    std::ranges::nth_element(sorted, long_one);
    usual_seconds_ = *long_one;
  }

  size_t finished() const { return finished_; }
  double total_seconds() const { return total_seconds_; }
  /// Within which nine of ten of the latest have ended. The median would call many late on workers
  /// that share their cores.
  double usual_seconds() const { return usual_seconds_; }

  /// Takes the share that an attempt has done, or 0 if it hasn't told.
  bool is_late(double seconds, double done) const {
    if (done <= 0) return seconds > 2 * usual_seconds_;
    const double left = whole_seconds(seconds, done) - seconds;
    return (seconds > 2 * usual_seconds_ && left > usual_seconds_) ||
           (seconds > usual_seconds_ && left > 2 * usual_seconds_);
  }

  /// What it will have taken at its end. DuckDB counts nothing for an operator's last step.
  static double whole_seconds(double seconds, double done) {
    return seconds / (done > 0 ? std::min(done, 0.9) : 0.5);
  }

 private:
  static constexpr size_t kRemembered = 32;

  std::vector<double> latest_;
  size_t finished_ = 0;
  double total_seconds_ = 0;
  double usual_seconds_ = 0;
};

}  // namespace scoter
