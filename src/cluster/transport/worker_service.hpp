#pragma once

#include "cluster/protocol/worker.hpp"
#include "scoter/listening.hpp"
#include "service/log.hpp"

namespace scoter {

class Network;

/// Answers the calls of messages.hpp from a worker in this process.
class WorkerService {
 public:
  /// `on_sent` takes the bytes of each page that leaves.
  WorkerService(Network& network, Worker& worker, const Listening& listening, Log& log,
                std::function<void(uint64_t)> on_sent);
  WorkerService(const WorkerService&) = delete;
  WorkerService& operator=(const WorkerService&) = delete;
  /// The worker must have answered all calls by then.
  ~WorkerService();

  const std::string& address() const { return address_; }
  /// Hangs up on all callers, and takes no more.
  void close();

 private:
  struct Doors;

  std::shared_ptr<Doors> doors_;
  std::string address_;
};

}  // namespace scoter
