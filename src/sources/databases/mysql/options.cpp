#include <arrow/result.h>
#include <arrow/util/uri.h>

#include <regex>

#include "sources/databases/driver/connection_text.hpp"
#include "sources/databases/driver/spelling.hpp"
#include "sources/databases/mysql/mysql.hpp"

namespace scoter {
namespace {

using arrow::util::UriUnescape;
using duckdb::InvalidInputException;
using duckdb::StringUtil;

// No error quotes the text: any part of it might be the password.
void set(MySqlOptions& options, std::string key, std::string value) {
  constexpr std::array kKeys{"host",     "port",       "socket", "user",       "password",
                             "database", "ssl_mode",   "ssl_ca", "ssl_capath", "ssl_cert",
                             "ssl_key",  "ssl_cipher", "ssl_crl"};
  key = StringUtil::Replace(StringUtil::Lower(key), "-", "_");
  if (key == "passwd") key = "password";
  if (key == "db") key = "database";
  if (key == "unix_socket") key = "socket";
  if (std::ranges::count(kKeys, key) == 0) {
    throw InvalidInputException("the connection text has an unknown key. It takes %s",
                                join(kKeys, ", "));
  }
  options[key] = std::move(value);
}

// People don't escape what they type. So a password reaches to the last @, and what follows is
// escaped here, apart from the letters that give a URI its form.
void parse_uri(MySqlOptions& options, std::string_view text) {
  const size_t at = text.rfind('@');
  const auto login = at == std::string_view::npos ? "" : text.substr(0, at);
  const auto user = login.substr(0, login.find(':'));
  static const std::regex bare_percent("%(?![0-9A-Fa-f]{2})");
  const auto rest = std::regex_replace(std::string(text.substr(at + 1)), bare_percent, "%25");
  const auto place = join(rest, "", [](char letter) {
    const std::string own(1, letter);
    return own.find_first_of("%:/?&=[]") == 0 ? own : arrow::util::UriEscape(own);
  });
  arrow::util::Uri uri;
  if (user.find_first_of("/@") != std::string_view::npos || !uri.Parse("mysql://" + place).ok())
    throw InvalidInputException("a URI must look like mysql://user:password@host:3306/database");
  const auto set_if_given = [&](const char* key, std::string value) {
    if (!value.empty()) set(options, key, std::move(value));
  };
  set_if_given("user", UriUnescape(user));
  set_if_given("password", UriUnescape(login.substr(std::min(user.size() + 1, login.size()))));
  set_if_given("host", uri.host());
  set_if_given("port", uri.port_text());
  set_if_given("database", UriUnescape(uri.path().erase(0, 1)));
  const auto pairs = uri.query_items();
  if (!pairs.ok()) throw InvalidInputException("a URI must end in key=value pairs, if it has a ?");
  for (const auto& [key, value] : *pairs) set(options, key, value);
}

void parse_pairs(MySqlOptions& options, std::string text) {
  static const std::regex pair(
      R"re(\s*([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|(\S*)))re");
  static const std::regex escape(R"(\\(.))");
  for (std::smatch parts; text.find_first_not_of(" \t\r\n") != std::string::npos;
       text = parts.suffix()) {
    if (!std::regex_search(text, parts, pair, std::regex_constants::match_continuous)) {
      throw InvalidInputException(
          "the connection text must be key=value pairs, such as 'host=… database=…', or a mysql:// "
          "URI");
    }
    set(options, parts[1],
        parts[4].matched ? parts[4].str()
                         : std::regex_replace(parts[2].str() + parts[3].str(), escape, "$1"));
  }
}

}  // namespace

MySqlOptions parse_mysql_options(const std::string& text, const Credentials& secret) {
  constexpr size_t kMostBytes = 4096;  // std::regex needs stack for each letter
  if (text.size() > kMostBytes)
    throw InvalidInputException("the connection text is longer than %d bytes", kMostBytes);
  MySqlOptions options;
  if (constexpr std::string_view kScheme = "mysql://"; text.starts_with(kScheme)) {
    parse_uri(options, text.substr(kScheme.size()));
  } else {
    parse_pairs(options, text);
  }
  MySqlOptions fields;
  for (const auto& [field, value] : secret) set(fields, field, value);
  options = over_secret(options, fields);
  static const std::regex port(R"(\d{1,5})");
  if (options.contains("port") &&
      (!std::regex_match(options["port"], port) || std::stoi(options["port"]) > UINT16_MAX)) {
    throw InvalidInputException("the port must be a number up to 65535");
  }
  std::string& mode = options["ssl_mode"];
  if (mode.empty())
    mode = options.contains("ssl_ca") || options.contains("ssl_capath") ? "verify_ca" : "preferred";
  mode = StringUtil::Lower(mode);
  constexpr std::array kModes{"disabled", "preferred", "required", "verify_ca", "verify_identity"};
  if (std::ranges::count(kModes, mode) == 0) {
    throw InvalidInputException("ssl_mode must be one of %s", join(kModes, ", "));
  }
  return options;
}

}  // namespace scoter
