#include "service/listener.hpp"

#include <openssl/crypto.h>
#include <openssl/sha.h>

namespace scoter {
namespace {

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

}  // namespace scoter
