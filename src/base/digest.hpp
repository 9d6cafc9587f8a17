#pragma once

#include <string>
#include <string_view>

namespace scoter {

/// SHA-256, in hexadecimal.
std::string digest_of(std::string_view bytes);

}  // namespace scoter
