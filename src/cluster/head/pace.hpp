#pragma once

#include <algorithm>
#include <optional>
#include <vector>

namespace scoter {

/// How long the tasks of one stage take, and whether a second attempt at one would end sooner.
class Pace {
 public:
  /// A busy machine holds up any process for about so long.
  static constexpr double kLeastSeconds = 0.25;

  void note_finished(double seconds, std::optional<double> cores) {
    if (cores) usual_cores_ = ((3 * usual_cores_.value_or(*cores)) + *cores) / 4;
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

  /// DuckDB's measure of progress is too rough for this. An attempt whose worker gets far less CPU
  /// time than the others did shows earlier.
  bool is_late(double seconds, std::optional<double> cores) const {
    const bool is_starved = cores && usual_cores_ && *cores < *usual_cores_ / 4;
    return seconds > (is_starved ? 1 : 2) * usual_seconds_;
  }

 private:
  static constexpr size_t kRemembered = 32;

  std::vector<double> latest_;
  size_t finished_ = 0;
  double total_seconds_ = 0;
  double usual_seconds_ = 0;
  std::optional<double> usual_cores_;
};

}  // namespace scoter
