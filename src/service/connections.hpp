// What both ends of a connection need, for workers and for the Flight SQL server.
#pragma once

#include <chrono>
#include <filesystem>

#include "scoter/duckdb.hpp"

namespace scoter {

/// The default time within which a peer that has stopped answering counts as dead.
constexpr std::chrono::milliseconds kHeartbeat{10'000};

/// The text of a certificate or a key. Throws an error that names the file.
std::string read_pem(const std::filesystem::path& file);

/// Throws if a header can't hold the token.
void check_token(const std::string& token);

}  // namespace scoter
