#pragma once

namespace scoter {

/// The version of these headers.
constexpr const char* kVersion = "0.1.0";

}  // namespace scoter
