#pragma once

#include "cluster/worker.hpp"

namespace scoter {

/// Keeps one connection to each worker in another process.
class RemoteWorkers {
 public:
  /// Contacts nobody. A connection that has failed is replaced, so a worker may come back.
  std::shared_ptr<Worker> get(const std::string& address, const std::string& token);

 private:
  class RemoteWorker;

  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<RemoteWorker>> workers_;
};

}  // namespace scoter
