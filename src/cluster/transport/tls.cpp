#include "cluster/transport/tls.hpp"

#include "service/connections.hpp"

namespace scoter {
namespace {

// OpenSSL by itself knows only the roots that were installed beside it.
constexpr std::array kSystemRoots{"/etc/ssl/certs/ca-certificates.crt",
                                  "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                  "/etc/ssl/cert.pem"};

std::shared_ptr<Link::Tls> new_tls(Link::Tls::method method) {
  auto tls = std::make_shared<Link::Tls>(method);
  SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
  return tls;
}

}  // namespace

std::shared_ptr<Link::Tls> tls_of_a_caller(const std::string& roots) {
  auto tls = new_tls(Link::Tls::tls_client);
  tls->set_verify_mode(boost::asio::ssl::verify_peer);
  boost::system::error_code error;
  if (!roots.empty()) {
    if (tls->add_certificate_authority(boost::asio::buffer(roots), error))
      throw duckdb::IOException("Can't read the roots of SCOTER_TLS_CA: %s", error.message());
    return tls;
  }
  tls->set_default_verify_paths();
  for (const char* file : kSystemRoots) {
    if (!tls->load_verify_file(file, error)) break;
  }
  return tls;
}

std::shared_ptr<Link::Tls> tls_of_a_worker(const Listening& listening) {
  if (listening.tls_key.empty()) return nullptr;
  auto tls = new_tls(Link::Tls::tls_server);
  // Without one, OpenSSL would ask the terminal for the password of a key.
  tls->set_password_callback([](size_t, auto) { return std::string(); });
  const std::string chain = read_pem(listening.tls_certificate);
  const std::string key = read_pem(listening.tls_key);
  boost::system::error_code error;
  if (tls->use_certificate_chain(boost::asio::buffer(chain), error) ||
      tls->use_private_key(boost::asio::buffer(key), Link::Tls::pem, error) ||
      SSL_CTX_check_private_key(tls->native_handle()) != 1) {
    throw duckdb::IOException("Can't listen on %s: the key doesn't fit the certificate",
                              listening.address);
  }
  return tls;
}

}  // namespace scoter
