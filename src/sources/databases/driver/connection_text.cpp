#include "sources/databases/driver/connection_text.hpp"

namespace scoter {
namespace {

bool has(std::string_view value, std::string_view letters) {
  return value.find_first_of(letters) != std::string_view::npos;
}

// In `user= password=x`, the user is "password=x".
bool may_hold_a_password(const std::string& key, const std::string& value) {
  const std::string lower = duckdb::StringUtil::Lower(value);
  for (const char* mark : {"password=", "passwd=", "pass=", "pwd=", "password:", "://"}) {
    if (lower.find(mark) != std::string::npos) return true;
  }
  const bool is_free_text = key == "options" || key == "ssl_cipher" ||
                            key.ends_with("application_name") || value.starts_with('/');
  if (is_free_text) return false;
  if (key == "port") return value.find_first_not_of("0123456789, ") != std::string::npos;
  // A leading @ names an abstract socket.
  return has(value, "=") || (key == "user" && has(value, ":")) ||
         (key == "host" && value.find('@', 1) != std::string::npos);
}

void refuse_other_server(const Credentials& text, const Credentials& secret) {
  if (!secret.contains("password") || text.contains("password")) return;
  const bool names_machine = secret.contains("host") || secret.contains("socket");
  for (const std::string key : {"host", "hostaddr", "socket", "service", "port"}) {
    if (!text.contains(key) || !(key == "port" ? secret.contains(key) : names_machine)) continue;
    if (secret.contains(key) && duckdb::StringUtil::CIEquals(secret.at(key), text.at(key)))
      continue;
    throw OtherServer(std::format(
        "the secret's password is for the server that it names, and the text gives another {}",
        key));
  }
}

}  // namespace

Credentials over_secret(const Credentials& text, const Credentials& secret) {
  for (const auto& [key, value] : text) {
    if (key.ends_with("password") || key.ends_with("secret") || key.starts_with("scram_") ||
        !may_hold_a_password(key, value))
      continue;
    throw duckdb::InvalidInputException(
        "the connection text seems mistyped at its %s, which %s. Put spaces between pairs, and "
        "leave out a key that has no value. A name with = or : belongs in a secret",
        key, key == "port" ? "must be a number" : "may hold a password");
  }
  refuse_other_server(text, secret);
  Credentials options = text;
  options.insert(secret.begin(), secret.end());
  return options;
}

}  // namespace scoter
