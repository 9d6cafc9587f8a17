#include "cluster/transport/network.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <future>

namespace scoter {

Network::Network()
    : io_(std::make_unique<boost::asio::io_context>(1)), thread_([io = io_.get()] {
        const auto keeps_running = boost::asio::make_work_guard(*io);
        io->run();
      }) {}

Network::~Network() { stop(); }

void Network::post(std::function<void()> step) { boost::asio::post(*io_, std::move(step)); }

void Network::run(const std::function<void()>& step) {
  const auto task = std::make_shared<std::packaged_task<void()>>(step);
  auto result = task->get_future();
  post([task] { (*task)(); });
  result.get();
}

void Network::stop() {
  io_->stop();
  if (thread_.joinable()) thread_.join();
}

}  // namespace scoter
