#pragma once

#include "server/answer.hpp"

namespace scoter {

/// Watches the answers that clients have stopped reading. They are left alone until another
/// statement may be waiting for what their queries hold.
class Stalls {
 public:
  /// Abandons an answer that stands still for `longest`.
  Stalls(Activity& activity, std::chrono::seconds longest);

  std::chrono::seconds longest() const { return longest_; }
  void watch(const std::shared_ptr<Answer>& answer);

 private:
  std::vector<std::shared_ptr<Answer>> stalled();
  void relieve();

  Activity& activity_;
  std::chrono::seconds longest_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Answer>> answers_;
  std::jthread thread_;  // last, so that it ends before all else
};

}  // namespace scoter
