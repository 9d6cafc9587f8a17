#include "service/listener.hpp"

#include <grpcpp/server_builder.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "service/connections.hpp"

namespace scoter {
namespace {

namespace flight = arrow::flight;

auto digest_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

}  // namespace

// Digests have one length, so not even that of the secret shows.
bool is_same_secret(std::string_view given, std::string_view expected) {
  return CRYPTO_memcmp(digest_of(given).data(), digest_of(expected).data(), SHA256_DIGEST_LENGTH) ==
         0;
}

Address listening_address(const std::string& text) {
  const auto address = Address::parse(text);
  if (!address)
    throw duckdb::InvalidInputException("Can't listen on \"%s\": expected HOST:PORT", text);
  return *address;
}

void fail_to_listen(const std::string& address) {
  throw duckdb::IOException(
      "Can't listen on %s: the port is taken, or the address isn't this machine's", address);
}

Listening secured(Listening listening, const TokenSource& source) {
  if (listening.tls_certificate.empty() != listening.tls_key.empty())
    throw duckdb::InvalidInputException("TLS needs both --tls-certificate and --tls-key");
  if (listening.token.empty()) listening.token = source.from_variable();
  const bool is_guarded = !listening.token.empty() && !listening.tls_key.empty();
  if (!listening_address(listening.address).is_loopback() && !is_guarded &&
      !listening.trusted_network) {
    throw duckdb::InvalidInputException(
        "Listening on %s lets other machines call. Set %s and pass --tls-certificate and "
        "--tls-key, or pass --trusted-network to confirm that no stranger can listen in",
        listening.address, source.variable);
  }
  if (listening.token.empty()) listening.token = source.get();
  return listening;
}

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
