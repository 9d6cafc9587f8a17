#pragma once

#include "cluster/protocol/worker.hpp"

namespace scoter {

struct Member {
  std::string name;
  std::shared_ptr<Worker> worker;
  size_t threads = 0;
};

/// The workers of one query.
struct Cluster {
  std::vector<Member> members;
  std::shared_ptr<const Capabilities> capabilities;  // what all of them have
  std::optional<ResourceShare> share;
  Channel channel;
  bool has_token = false;
  bool is_local = false;
  std::vector<LoadedLibrary> libraries;
  /// Gives the workers that have come since, and can run the query. It never waits, so each shows
  /// only in a later call. May be null.
  std::function<std::vector<Member>()> look_again;

  std::vector<size_t> threads() const {
    const auto each = std::views::transform(members, &Member::threads);
    return {each.begin(), each.end()};
  }
};

}  // namespace scoter
