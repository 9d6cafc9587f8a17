#include "server/flight_listener.hpp"

#include <grpcpp/server_builder.h>

#include "service/connections.hpp"

namespace scoter {
namespace {

namespace flight = arrow::flight;

// A ping may be due just after the peer stopped, and then takes as long to time out.
std::vector<std::pair<std::string, int>> connection_options(std::chrono::milliseconds heartbeat) {
  const auto patience = static_cast<int>(heartbeat.count() * 2 / 5);
  // What a sender may be ahead of its reader. Left alone, gRPC grows that beyond any memory limit.
  constexpr int kWindowBytes = 4 << 20U;
  return {{"grpc.keepalive_time_ms", patience},
          {"grpc.keepalive_timeout_ms", patience},
          {"grpc.http2.ping_timeout_ms", patience},
          {"grpc.min_reconnect_backoff_ms",
           patience},  // despite its name, how long connecting may take
          {"grpc.http2.max_pings_without_data", 0},
          {"grpc.http2.max_ping_strikes", 0},
          {"grpc.http2.bdp_probe", 0},
          {"grpc.http2.lookahead_bytes", kWindowBytes}};
}

}  // namespace

std::string start(flight::FlightServerBase& server, const Listening& listening, Log& log,
                  std::chrono::seconds pause, std::shared_ptr<flight::ServerMiddlewareFactory> gate,
                  std::shared_ptr<flight::ServerAuthHandler> handshake) {
  Address address = listening_address(listening.address);
  const bool has_tls = !listening.tls_key.empty();
  flight::FlightServerOptions options(
      flight::Location::Parse((has_tls ? "grpc+tls://" : "grpc+tcp://") + address.text())
          .ValueOr(flight::Location()));
  if (has_tls)
    options.tls_certificates.push_back(
        {read_pem(listening.tls_certificate), read_pem(listening.tls_key)});
  options.middleware.emplace_back(kGate, std::move(gate));
  options.auth_handler = std::move(handshake);
  constexpr std::chrono::days kLongestPause{20};  // gRPC counts milliseconds in an int
  const auto longer =
      static_cast<int>(std::min<std::chrono::milliseconds>(pause, kLongestPause).count());
  options.builder_hook = [longer](void* builder) {
    auto& grpc_server = *static_cast<grpc::ServerBuilder*>(builder);
    for (const auto& [name, value] : connection_options(kHeartbeat))
      grpc_server.AddChannelArgument(name, name.ends_with("timeout_ms") ? value + longer : value);
    grpc_server.SetMaxReceiveMessageSize(kMostFrameBytes);
  };
  if (!server.Init(options).ok()) {
    if (!has_tls) fail_to_listen(listening.address);
    throw duckdb::IOException(
        "Can't listen on %s: the key doesn't fit the certificate, or the address is taken or isn't "
        "this machine's",
        listening.address);
  }
  address.port = static_cast<uint16_t>(server.port());
  log.info("listening", {{"address", address.text()}, {"tls", has_tls ? "on" : "off"}});
  return address.text();
}

void stop(flight::FlightServerBase& server) {
  const auto now = std::chrono::system_clock::now();
  std::ignore = server.Shutdown(&now);
}

}  // namespace scoter
