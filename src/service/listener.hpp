// What workers and the Flight SQL server share in taking calls.
#pragma once

#include <arrow/flight/server.h>

#include "scoter/listening.hpp"
#include "service/address.hpp"
#include "service/log.hpp"
#include "service/tokens.hpp"

namespace scoter {

/// Takes as long for a near miss as for any other.
bool is_same_secret(std::string_view given, std::string_view expected);

/// Throws unless it is `host:port`.
Address listening_address(const std::string& text);

[[noreturn]] void fail_to_listen(const std::string& address);

/// Fills in the token, if there is none. Throws unless the address is loopback, or has TLS and a
/// token that other machines can be given, or the network is trusted.
Listening secured(Listening listening, const TokenSource& source);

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
