#pragma once

#include "cluster/protocol/worker.hpp"
#include "scoter/listening.hpp"
#include "service/log.hpp"

namespace scoter {

/// Answers the calls of messages.hpp from a worker in this process, for as long as it lives.
class WorkerService {
 public:
  /// `on_sent` takes the bytes of each page that leaves.
  WorkerService(Worker& worker, const Listening& listening, Log& log,
                std::function<void(uint64_t)> on_sent);
  WorkerService(const WorkerService&) = delete;
  WorkerService& operator=(const WorkerService&) = delete;
  ~WorkerService();

  const std::string& address() const;

 private:
  class Flight;

  std::unique_ptr<Flight> flight_;
};

}  // namespace scoter
