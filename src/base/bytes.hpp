#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace scoter {

/// Bytes that stay valid as long as a copy of `owner` lives.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

inline Bytes own_bytes(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {*owner, owner};
}

}  // namespace scoter
