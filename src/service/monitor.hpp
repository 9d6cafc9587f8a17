#pragma once

#include "scoter/listening.hpp"
#include "service/log.hpp"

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
  /// Does nothing if there is no HTTP address. Throws if it is taken.
  Monitor(const Listening& listening, Log& log, std::function<bool()> is_ready,
          std::function<std::vector<Metric>()> metrics);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

 private:
  struct Running;
  std::unique_ptr<Running> running_;
};

}  // namespace scoter
