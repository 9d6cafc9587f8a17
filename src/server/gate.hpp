// Flight SQL has no connections, so a session lasts for as long as its client sends its id back.
// The server offers that in two ways, because drivers differ in what they return: as the tail of a
// new bearer token (ADBC), and as a cookie (JDBC).
#pragma once

#include <arrow/flight/server.h>
#include <arrow/flight/server_middleware.h>

#include "server/sessions.hpp"

namespace scoter {

/// Checks the token of each call, and finds or opens its session.
std::shared_ptr<arrow::flight::ServerMiddlewareFactory> make_gate(const Accounts& accounts,
                                                                  Sessions& sessions, Log& log);

/// Of a call that has passed the gate.
ClientSession& session_of(const arrow::flight::ServerCallContext& call);
const std::shared_ptr<const User>& user_of(const arrow::flight::ServerCallContext& call);

}  // namespace scoter
