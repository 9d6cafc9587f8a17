#include "service/http_server.hpp"

#define CPPHTTPLIB_LISTEN_BACKLOG 256  // a burst past its 5 would delay a probe by seconds
#define CPPHTTPLIB_OPENSSL_SUPPORT
#include <httplib.h>

namespace scoter {
namespace {

// Probes and scrapes are few and short. But each caller that stalls holds a thread for a while.
constexpr size_t kThreads = 16;
constexpr size_t kMostThreads = 256;
constexpr std::chrono::seconds kPatience{2};
constexpr size_t kMostBodyBytes = 1024;

std::unique_ptr<httplib::Server> make_server(const Listening& listening, bool with_tls) {
  if (!with_tls) return std::make_unique<httplib::Server>();
  auto server = std::make_unique<httplib::SSLServer>(listening.tls_certificate.c_str(),
                                                     listening.tls_key.c_str());
  if (server->is_valid()) return server;
  throw duckdb::InvalidInputException(
      "--https needs a --tls-certificate, and the --tls-key that fits it");
}

void set_limits(httplib::Server& server) {
  server.new_task_queue = [] {
    return std::make_unique<httplib::ThreadPool>(kThreads, kMostThreads).release();
  };
  server.set_read_timeout(kPatience).set_write_timeout(kPatience);
  server.set_keep_alive_timeout(kPatience.count());
  server.set_payload_max_length(kMostBodyBytes).set_keep_alive_max_count(1);
  // The library's default would let a second process share the port.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_default_headers({{"Content-Security-Policy",
                               "default-src 'none'; script-src 'self'; style-src 'self'; "
                               "connect-src 'self'; img-src data:; "
                               "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
                              {"X-Content-Type-Options", "nosniff"},
                              {"Referrer-Policy", "no-referrer"},
                              {"Cache-Control", "no-store"}});
}

std::string bearer_of(const httplib::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header = request.get_header_value("Authorization");
  return header.starts_with(kScheme) ? header.substr(kScheme.size()) : "";
}

bool is_from_this_machine(std::string_view peer) {
  return peer.starts_with("127.") || peer.starts_with("::ffff:127.") || peer == "::1";
}

}  // namespace

struct HttpServer::Running {
  std::unique_ptr<httplib::Server> server;
  std::jthread thread;
};

HttpServer::HttpServer(const std::string& address, const Listening& listening, bool with_tls,
                       HttpHandler handler)
    : running_(std::make_unique<Running>(make_server(listening, with_tls))) {
  auto& server = *running_->server;
  set_limits(server);
  const bool is_trusted = with_tls || listening.trusted_network;
  server.set_pre_routing_handler([handler = std::move(handler), is_trusted](
                                     const httplib::Request& request, httplib::Response& response) {
    auto [status, body, type] = handler({request.method,
                                         request.path,
                                         {request.params.begin(), request.params.end()},
                                         bearer_of(request),
                                         request.remote_addr,
                                         is_trusted || is_from_this_machine(request.remote_addr)});
    response.status = status;
    response.set_content(std::move(body), type);
    return httplib::Server::HandlerResponse::Handled;
  });
  Address own = listening_address(address);
  const int port = own.port == 0 ? server.bind_to_any_port(own.host) : own.port;
  if (own.port == 0 ? port < 0 : !server.bind_to_port(own.host, port)) fail_to_listen(address);
  own.port = static_cast<uint16_t>(port);
  address_ = own.text();
  running_->thread = std::jthread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

HttpServer::~HttpServer() { running_->server->stop(); }

}  // namespace scoter
