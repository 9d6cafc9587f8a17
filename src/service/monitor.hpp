#pragma once

#include "service/http_server.hpp"

namespace scoter {

struct Metric {
  template <class Number>
  Metric(const char* own_name, const char* own_help, Number own_value)
      : name(own_name), help(own_help), value(static_cast<double>(own_value)) {}

  const char* name;  // that of a counter ends in _total
  const char* help;
  double value;
};

/// Answers /health and /metrics while it lives. Plain HTTP mustn't carry a token, so they take
/// none.
class Monitor {
 public:
  /// Does nothing if there is no HTTP address. Throws if it is taken. `rest` answers other paths.
  Monitor(const Listening& listening, Log& log, std::function<bool()> is_ready,
          std::function<std::vector<Metric>()> metrics, HttpHandler rest = nullptr);

 private:
  std::optional<HttpServer> server_;
};

}  // namespace scoter
