#pragma once

#include <functional>
#include <memory>
#include <thread>

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace scoter {

/// The one thread that serves all of a head's or a worker's links, however many they are.
class Network {
 public:
  Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  boost::asio::io_context& io() { return *io_; }

  /// Runs a step on that thread, after those that were posted before.
  void post(std::function<void()> step);
  /// The same, and waits for it. Not for that thread itself.
  void run(const std::function<void()>& step);
  /// Later steps never run.
  void stop();

 private:
  std::unique_ptr<boost::asio::io_context> io_;
  std::thread thread_;
};

}  // namespace scoter
