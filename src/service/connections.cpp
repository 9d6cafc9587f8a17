#include "service/connections.hpp"

#include <fstream>
#include <sstream>

namespace scoter {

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

std::string read_pem(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  if (text.view().find("-----BEGIN ") == std::string_view::npos)
    throw duckdb::IOException("Can't read a certificate or key in PEM form from \"%s\"",
                              file.string());
  return text.str();
}

std::string bearer(const std::string& token) {
  if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    throw duckdb::InvalidInputException(
        "A token may hold only printable ASCII characters, and no spaces or line breaks");
  }
  return "Bearer " + token;
}

}  // namespace scoter
