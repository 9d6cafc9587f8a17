#pragma once

#include <map>
#include <optional>

#include "service/listener.hpp"

namespace scoter {

struct HttpRequest {
  std::string method;
  std::string path;
  std::map<std::string, std::string> parameters;
  std::string token;  // after `Authorization: Bearer`
  std::string peer;
  /// Whether it came over TLS, from this machine, or through a trusted network.
  bool is_private = false;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
};

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

/// Answers short requests on threads of its own, while it lives. Its pages may load nothing from
/// elsewhere, and run no script that stands in them.
class HttpServer {
 public:
  /// Takes the certificate of `listening` if it is `with_tls`. Throws if the address is taken.
  HttpServer(const std::string& address, const Listening& listening, bool with_tls,
             HttpHandler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// With the port that was really bound.
  const std::string& address() const { return address_; }

 private:
  struct Running;
  std::unique_ptr<Running> running_;
  std::string address_;
};

}  // namespace scoter
