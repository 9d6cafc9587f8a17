// gRPC doesn't tell a server when a client hangs up between calls, but the kernel knows.
#pragma once

#include <set>
#include <string>

#include "service/address.hpp"

namespace scoter {

/// Those that have a TCP connection with this process at the moment of construction.
class ConnectedPeers {
 public:
  ConnectedPeers();

  /// Takes gRPC's name for a peer. In doubt it counts as connected.
  bool has(const std::string& peer) const;

 private:
  std::set<Address> addresses_;
  bool is_known_;  // not if the process is out of handles
};

}  // namespace scoter
