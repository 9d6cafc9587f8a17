#pragma once

#include "cluster/protocol/reports.hpp"

namespace scoter {

/// The rows of `scoter_tasks()` and `scoter_remote_queries()`.
struct History {
  std::string query;
  std::vector<AttemptRecord> attempts;
  std::vector<RemoteRecord> remote_queries;
};

}  // namespace scoter
