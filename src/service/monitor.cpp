#include "service/monitor.hpp"

#define CPPHTTPLIB_LISTEN_BACKLOG 256  // a burst past its 5 would delay a probe by seconds
#include <httplib.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "service/listener.hpp"

namespace scoter {
namespace {

// Probes and scrapes are few and short. But each caller that stalls holds a thread for a while.
constexpr size_t kThreads = 16;
constexpr size_t kMostThreads = 256;
constexpr std::chrono::seconds kPatience{2};
constexpr size_t kMostBodyBytes = 1024;

std::string as_text(const std::vector<Metric>& metrics) {
  std::vector<prometheus::MetricFamily> families;
  for (const auto& [name, help, value] : metrics) {
    const bool counts = std::string_view(name).ends_with("_total");
    prometheus::ClientMetric sample;
    sample.counter.value = sample.gauge.value = value;
    families.push_back({name,
                        help,
                        counts ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge,
                        {sample}});
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace

struct Monitor::Running {
  httplib::Server server;
  std::jthread thread;
};

Monitor::Monitor(const Listening& listening, Log& log, std::function<bool()> is_ready,
                 std::function<std::vector<Metric>()> metrics) {
  if (listening.http_address.empty()) return;
  Address address = listening_address(listening.http_address);
  running_ = std::make_unique<Running>();
  auto& server = running_->server;
  server.new_task_queue = [] {
    return std::make_unique<httplib::ThreadPool>(kThreads, kMostThreads).release();
  };
  server.set_read_timeout(kPatience).set_write_timeout(kPatience);
  server.set_keep_alive_timeout(kPatience.count());
  server.set_payload_max_length(kMostBodyBytes).set_keep_alive_max_count(1);
  // The library's default would let a second process share the port.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.Get("/health", [is_ready = std::move(is_ready)](const httplib::Request&,
                                                         httplib::Response& response) {
    const bool ready = is_ready();
    response.status = ready ? httplib::OK_200 : httplib::ServiceUnavailable_503;
    response.set_content(ready ? "ready\n" : "not ready\n", "text/plain");
  });
  server.Get("/metrics",
             [metrics = std::move(metrics)](const httplib::Request&, httplib::Response& response) {
               response.set_content(as_text(metrics()), "text/plain; version=0.0.4");
             });
  const int port = address.port == 0 ? server.bind_to_any_port(address.host) : address.port;
  if (address.port == 0 ? port < 0 : !server.bind_to_port(address.host, port))
    fail_to_listen(listening.http_address);
  address.port = static_cast<uint16_t>(port);
  running_->thread = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
  log.info("monitoring", {{"address", address.text()}});
}

Monitor::~Monitor() {
  if (running_) running_->server.stop();
}

}  // namespace scoter
