#pragma once

#include <arrow/flight/server.h>

#include "service/listener.hpp"

namespace scoter {

/// The largest message of gRPC's that the server takes.
constexpr int kMostFrameBytes = 65 << 20U;

/// Starts a server, and gives the address with the port that it got. It hangs up on a peer that
/// answers no ping, after a heartbeat and `pause`.
std::string start(arrow::flight::FlightServerBase& server, const Listening& listening, Log& log,
                  std::chrono::seconds pause,
                  std::shared_ptr<arrow::flight::ServerMiddlewareFactory> gate,
                  std::shared_ptr<arrow::flight::ServerAuthHandler> handshake = nullptr);

/// The name under which a call finds what its gate made for it.
constexpr const char* kGate = "gate";

/// Ends all calls at once.
void stop(arrow::flight::FlightServerBase& server);

}  // namespace scoter
