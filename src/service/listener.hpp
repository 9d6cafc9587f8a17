// What workers and the Flight SQL server share in taking calls.
#pragma once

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

}  // namespace scoter
