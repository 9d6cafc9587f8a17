#pragma once

#include "server/user.hpp"

namespace scoter {

/// Throws an error that names the file and what is wrong in it, but no token.
Users read_users(const std::string& path);

}  // namespace scoter
