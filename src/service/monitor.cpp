#include "service/monitor.hpp"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace scoter {
namespace {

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

Monitor::Monitor(const Listening& listening, Log& log, std::function<bool()> is_ready,
                 std::function<std::vector<Metric>()> metrics, HttpHandler rest) {
  if (listening.http_address.empty()) return;
  server_.emplace(listening.http_address, listening, /*with_tls=*/false,
                  [is_ready = std::move(is_ready), metrics = std::move(metrics),
                   rest = std::move(rest)](const HttpRequest& request) -> HttpResponse {
                    if (request.path == "/health")
                      return is_ready() ? HttpResponse{200, "ready\n"}
                                        : HttpResponse{503, "not ready\n"};
                    if (request.path == "/metrics")
                      return {200, as_text(metrics()), "text/plain; version=0.0.4"};
                    return rest ? rest(request) : HttpResponse{404};
                  });
  log.info("monitoring", {{"address", server_->address()}});
}

}  // namespace scoter
