#pragma once

#include "cluster/transport/link.hpp"
#include "scoter/listening.hpp"

namespace scoter {

/// Trusts these roots in PEM form, or the system's if there are none.
std::shared_ptr<Link::Tls> tls_of_a_caller(const std::string& roots);

/// Null if it has no key. Throws if the key doesn't fit the certificate.
std::shared_ptr<Link::Tls> tls_of_a_worker(const Listening& listening);

}  // namespace scoter
