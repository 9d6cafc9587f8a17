#include "server/peers.hpp"

#include <netdb.h>
#include <netinet/tcp.h>

#include <filesystem>

#include "scoter/duckdb.hpp"

namespace scoter {
namespace {

std::optional<Address> peer_of(int socket) {
  tcp_info state{};
  socklen_t size = sizeof state;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &state, &size) != 0 ||
      state.tcpi_state != TCP_ESTABLISHED)
    return std::nullopt;
  sockaddr_storage storage{};
  auto* peer = reinterpret_cast<sockaddr*>(&storage);
  size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (getpeername(socket, peer, &size) != 0 ||
      getnameinfo(peer, size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return std::nullopt;
  std::string name = host.data();
  constexpr std::string_view kMapped = "::ffff:";  // IPv4 on a socket of both families
  if (name.starts_with(kMapped)) name.erase(0, kMapped.size());
  return Address{name, static_cast<uint16_t>(std::stoi(port.data()))};
}

}  // namespace

ConnectedPeers::ConnectedPeers() {
  std::error_code error;
  const std::filesystem::directory_iterator handles("/proc/self/fd", error);
  is_known_ = !error;
  for (const auto& entry : handles) {
    if (auto peer = peer_of(std::stoi(entry.path().filename())))
      addresses_.insert(std::move(*peer));
  }
}

// ipv4:127.0.0.1:5000 or ipv6:%5B::1%5D:5000
bool ConnectedPeers::has(const std::string& peer) const {
  const auto address =
      Address::parse(duckdb::StringUtil::URLDecode(peer.substr(peer.find(':') + 1)));
  return !is_known_ || !address || addresses_.contains(*address);
}

}  // namespace scoter
