#pragma once

#include "cluster/protocol/worker.hpp"

namespace scoter {

class Network;

/// The roots that SCOTER_TLS_CA names: a PEM file, or `system`.
std::optional<std::string> configured_tls_roots();

/// Whether a worker's address says by itself that it is on this machine.
bool is_local(const std::string& address);

/// Keeps one link to each worker in another process, until nothing has used it for a while.
class RemoteWorkers {
 public:
  RemoteWorkers(std::shared_ptr<Network> network, std::chrono::seconds linger);
  RemoteWorkers(const RemoteWorkers&) = delete;
  RemoteWorkers& operator=(const RemoteWorkers&) = delete;
  ~RemoteWorkers();

  /// The one that all heads in a process share.
  static RemoteWorkers& of_this_process();

  /// Waits for nobody. A link that has failed is replaced, so a worker may come back.
  std::shared_ptr<Worker> get(const std::string& address, const Channel& channel);

 private:
  class Known;

  std::shared_ptr<Known> known_;
};

}  // namespace scoter
