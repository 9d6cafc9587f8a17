// Where tokens come from: a variable, or else a file that only its user can read.
#pragma once

#include <filesystem>
#include <string>

namespace scoter {

struct TokenSource {
  const char* variable;
  const char* file_name;

  /// Empty if the variable isn't set.
  std::string from_variable() const;
  /// Empty if there is none yet. Throws if others could have read the file.
  std::string find() const;
  /// Makes the file if there is no token yet, so the result is never empty.
  std::string get() const;
};

/// Of heads and workers.
constexpr TokenSource kClusterToken{"SCOTER_TOKEN", "token"};
/// Of the clients of a Flight SQL server.
constexpr TokenSource kClientToken{"SCOTER_CLIENT_TOKEN", "client-token"};

/// Holds this user's files of tokens. Empty for a user without a home.
std::filesystem::path token_folder();

}  // namespace scoter
