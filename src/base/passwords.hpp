// Keeps passwords out of text that people will see.
#pragma once

#include <optional>
#include <string>

namespace scoter {

/// Blanks the user and the password of each URL.
std::string without_passwords(std::string text);

/// The place from which on a statement may hold other secrets, if it may.
std::optional<size_t> start_of_secrets(const std::string& sql);

}  // namespace scoter
