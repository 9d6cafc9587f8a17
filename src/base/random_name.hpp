#pragma once

#include <format>
#include <random>
#include <string>

namespace scoter {

/// 128 bits from the system's generator, in hexadecimal: a name or a token that nobody can guess.
inline std::string random_name() {
  std::random_device device("/dev/urandom");
  return std::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

}  // namespace scoter
