// Keeps a password from errors and from other servers, whatever the text after ATTACH says.
#pragma once

#include "scoter/source.hpp"

namespace scoter {

/// The text names another server than the secret whose password it would get.
class OtherServer : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// The options of the text over those of the secret. Throws OtherServer, or an error if the text is
/// mistyped so that a password may have landed in a value that errors show.
Credentials over_secret(const Credentials& text, const Credentials& secret);

}  // namespace scoter
