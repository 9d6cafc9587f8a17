#pragma once

#include "cluster/protocol/worker.hpp"

namespace scoter {

/// The roots that SCOTER_TLS_CA names: a PEM file, or `system`.
std::optional<std::string> configured_tls_roots();

/// Whether a worker's address says by itself that it is on this machine.
bool is_local(const std::string& address);

/// Keeps one connection to each worker in another process.
class RemoteWorkers {
 public:
  /// Contacts nobody. A connection that has failed is replaced, so a worker may come back.
  std::shared_ptr<Worker> get(const std::string& address, const Channel& channel);

 private:
  class RemoteWorker;

  std::mutex mutex_;
  std::map<std::pair<std::string, Channel>, std::shared_ptr<RemoteWorker>> workers_;
};

}  // namespace scoter
