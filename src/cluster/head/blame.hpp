#pragma once

#include <map>
#include <set>
#include <vector>

namespace scoter {

/// Finds the one at fault when a worker can't reach another that still answers the head.
class Blame {
 public:
  /// Gives those who have accused this worker and no other. Two of them are to be believed.
  std::vector<size_t> accuse(size_t reader, size_t accused) {
    accused_by_[reader].insert(accused);
    std::vector<size_t> witnesses;
    for (const auto& [other, all] : accused_by_) {
      if (all.size() == 1 && all.contains(accused)) witnesses.push_back(other);
    }
    return witnesses;
  }

 private:
  std::map<size_t, std::set<size_t>> accused_by_;
};

}  // namespace scoter
