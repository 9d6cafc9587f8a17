#pragma once

#include "cluster/protocol/reports.hpp"

namespace scoter {

/// The rows of `scoter_tasks()` and `scoter_remote_queries()`.
struct History {
  std::string query;
  std::vector<AttemptRecord> attempts;
  std::map<size_t, std::set<size_t>> inputs;  // the stages whose rows or keys each one reads
  std::vector<RemoteRecord> remote_queries;
};

}  // namespace scoter
