// The timeout interrupts the connection as its user would, so a wait has only one thing to obey.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

constexpr const char* kTimeoutSetting = "scoter_timeout_seconds";

/// Runs a step of binding or planning, and throws if the statement's time runs out meanwhile.
void within_timeout(ClientContext& context, const std::function<void()>& step);

/// Holds the rest of the running statement to the timeout.
void watch_timeout(ClientContext& context);

}  // namespace scoter
