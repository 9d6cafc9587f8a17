#include "base/passwords.hpp"

#include <duckdb/parser/parser.hpp>
#include <regex>

#include "scoter/duckdb.hpp"

namespace scoter {
namespace {

// The SET of an UPDATE names a column, such as order_key, and no setting.
std::string without_assignments(std::string sql) {
  bool updates = false;
  for (const auto& token : duckdb::Parser::Tokenize(sql)) {
    const auto is = [&](const std::string& word) {
      return token.type == duckdb::SimplifiedTokenType::SIMPLIFIED_TOKEN_KEYWORD &&
             duckdb::StringUtil::CIEquals(sql.substr(token.start, word.size()), word);
    };
    updates = is("update") || (updates && sql[token.start] != ';');
    if (is("set") && std::exchange(updates, false)) sql[token.start] = ' ';
  }
  return sql;
}

}  // namespace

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
      R"(\b(attach|secret|identified|encryption_(key|config)|add_parquet_key|bearer)\b)"
      R"(|authorization['"])"
      R"(|(password|passwd|pwd)\s{0,32}(e|u&)?[=:'"$]|://[^\s'"?]{0,512}\?)"
      R"(|\b(set|pragma)\b[\s\w."]{0,128}?)"
      R"((\bvariable\b|key|token|secret|pass|proxy|credentials|connection|/\*|--))",
      std::regex::icase);
  std::smatch found;
  const std::string plain = without_assignments(sql);
  if (!std::regex_search(plain, found, marks)) return std::nullopt;
  return found.position() + found.length();
}

}  // namespace scoter
