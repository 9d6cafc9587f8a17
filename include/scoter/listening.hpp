#pragma once

#include <filesystem>
#include <string>

namespace scoter {

/// How a worker or a Flight SQL server takes calls, and how it reports on itself.
struct Listening {
  /// `host:port`. Port 0 picks a free one. Beyond loopback it needs a token and TLS.
  std::string address = "127.0.0.1:0";
  /// The secret that every call must bring. Empty means that of SCOTER_TOKEN for a worker and of
  /// SCOTER_CLIENT_TOKEN for a server, or else the one in the user's file, made on first use.
  std::string token;
  /// A PEM file with the certificate and its chain. Empty means no TLS.
  std::filesystem::path tls_certificate;
  /// A PEM file with its private key.
  std::filesystem::path tls_key;
  /// Allows listening beyond loopback without TLS, or with the token of the user's file.
  bool trusted_network = false;
  /// `host:port` for /health and /metrics over HTTP. Empty means none.
  std::string http_address;
  /// `debug`, `info`, `warning` or `off`: what is logged to standard error, as lines of JSON.
  std::string log_level = "info";
};

}  // namespace scoter
