#include "base/passwords.hpp"

#include <regex>

namespace scoter {

// A password may hold a slash or an @, but so may a path. A path follows no colon but a port's.
std::string without_passwords(std::string text) {
  constexpr std::string_view kMark = "://";
  for (size_t start = text.find(kMark); start != std::string::npos;
       start = text.find(kMark, start)) {
    start += kMark.size();
    const std::string url = text.substr(start, text.find_first_of(" \n\"'", start) - start);
    const size_t colon = url.find_first_of(":/");
    const size_t at = url.rfind('@');
    if (at == std::string::npos || colon > at || url[colon] != ':') continue;
    if (url[url.find_first_not_of("0123456789", colon + 1)] != '/') text.replace(start, at, "***");
  }
  return text;
}

std::optional<size_t> start_of_secrets(const std::string& sql) {
  static const std::regex marks(
      R"(\b(attach|secret|identified|encryption_key|add_parquet_key)\b)"
      R"(|(password|passwd|pwd)\s{0,32}[=:'"$]|://[^\s'"?]{0,512}\?)"
      R"(|\bset\s{1,32}variable\b)"
      R"(|\b(set|pragma)\s[\s\w."]{0,128}(key|token|secret|pass|proxy|credentials|connection))",
      std::regex::icase);
  std::smatch found;
  if (!std::regex_search(sql, found, marks)) return std::nullopt;
  return found.position() + found.length();
}

}  // namespace scoter
