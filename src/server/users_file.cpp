#include "server/users_file.hpp"

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace scoter {
namespace {

using duckdb::StringUtil;
using Json = nlohmann::json;

constexpr int kUsersFormat = 1;
constexpr uintmax_t kMostFileBytes = uintmax_t{16} << 20U;
constexpr int kMostLevels = 8;
// A shorter one could be guessed, and gRPC refuses headers of a few times the longest.
constexpr size_t kLeastTokenLetters = 16;
constexpr size_t kMostTokenLetters = 1024;
constexpr size_t kMostNameBytes = 128;

// The library's own errors quote the text, and it takes the last of two equal keys.
Json parse_users(const std::string& text) try {
  std::vector<std::set<std::string>> keys;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& part) {
    if (depth > kMostLevels) throw std::runtime_error("it is nested too deeply");
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key && !keys.back().insert(StringUtil::Lower(part)).second)
      throw std::runtime_error(std::format("{} stands twice", part.dump()));
    return true;
  };
  return Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
} catch (const Json::parse_error& error) {
  const auto before = std::string_view(text).substr(0, error.byte > 0 ? error.byte - 1 : 0);
  throw std::runtime_error(std::format("line {} isn't JSON in UTF-8. Look for a comma or a quote",
                                       1 + std::ranges::count(before, '\n')));
} catch (const Json::out_of_range&) {
  throw std::runtime_error("it has a number that is too large");
}

void require_keys(const Json& object, std::initializer_list<std::string> known,
                  std::string_view what) {
  const auto is_known = [&](const auto& item) { return std::ranges::count(known, item.key()) > 0; };
  if (object.is_object() && std::all_of(object.items().begin(), object.items().end(), is_known))
    return;
  throw std::runtime_error(
      std::format("{} must be an object with no other keys than {}", what, join(known, ", ")));
}

std::string text_at(const Json& user, const char* key) {
  return user.contains(key) && user[key].is_string() ? user[key].get<std::string>() : "";
}

std::optional<Rights::Folders> texts_at(const Json& user, const char* key) {
  if (!user.contains(key)) return std::nullopt;
  const Json& list = user[key];
  const auto is_text = [](const Json& own) {
    return own.is_string() && !own.get<std::string>().empty();
  };
  if (list.is_array() && std::ranges::all_of(list, is_text)) return list.get<Rights::Folders>();
  throw std::runtime_error(std::format(R"({} must be a list such as ["a", "b"])", key));
}

std::optional<Rights::Names> names_at(const Json& user, const char* key) {
  const auto texts = texts_at(user, key);
  if (!texts) return std::nullopt;
  const auto lower = std::views::transform(*texts, StringUtil::Lower);
  return Rights::Names(lower.begin(), lower.end());
}

Rights rights_in(const Json& given) {
  constexpr std::array kRoles{"read", "write", "admin"};
  const auto* role = std::ranges::find(kRoles, StringUtil::Lower(text_at(given, "role")));
  if (role == kRoles.end()) throw std::runtime_error("the role must be read, write or admin");
  Rights rights{static_cast<Rights::Role>(role - kRoles.begin()), names_at(given, "catalogs"),
                texts_at(given, "folders"), texts_at(given, "writable_folders"),
                names_at(given, "writable_sources").value_or(Rights::Names())};
  // One who is kept to some folders writes only where that is said.
  const bool only_reads = rights.role == Rights::Role::read;
  if (!rights.writable_folders && (rights.folders || only_reads)) rights.writable_folders.emplace();
  if (only_reads &&
      (rights.writable_folders != Rights::Folders() || !rights.writable_sources.empty()))
    throw std::runtime_error("the role read has no writable_folders or writable_sources");
  return rights;
}

User user_in(const std::string& name, const Json& given) try {
  require_keys(given,
               {"token", "role", "catalogs", "folders", "writable_folders", "writable_sources",
                "max_queries"},
               "it");
  if (name.empty() || StringUtil::CIEquals(name, User::kShared))
    throw std::runtime_error("that name is taken");
  User user{name, text_at(given, "token"), rights_in(given)};
  const auto is_printed = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (user.token.size() < kLeastTokenLetters || user.token.size() > kMostTokenLetters ||
      !std::ranges::all_of(user.token, is_printed)) {
    throw std::runtime_error(
        std::format("the token must have {} to {} ASCII characters, and no space. `openssl rand "
                    "-hex 16` makes one",
                    kLeastTokenLetters, kMostTokenLetters));
  }
  if (!given.contains("max_queries")) return user;
  if (!given["max_queries"].is_number_unsigned() || given["max_queries"] == 0)
    throw std::runtime_error("max_queries must be a whole number above 0");
  user.max_queries = given["max_queries"];
  return user;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(
      std::format("user \"{}\": {}", cut_to(name, kMostNameBytes), error.what()));
}

std::string text_of_users(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) throw std::runtime_error(error.message());
  if (size > kMostFileBytes) throw std::runtime_error("it is larger than 16 MiB");
  if ((fs::status(path).permissions() & (fs::perms::others_all | fs::perms::group_write)) !=
      fs::perms::none)
    throw std::runtime_error("it holds tokens, so close it to other users (chmod 600)");
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("it can't be read");
  return {std::istreambuf_iterator(file), {}};
}

}  // namespace

Users read_users(const std::string& path) try {
  const Json all = parse_users(text_of_users(path));
  require_keys(all, {"version", "users"}, "it");
  if (all.value("version", Json()) != kUsersFormat)
    throw std::runtime_error(std::format("it must have \"version\": {}", kUsersFormat));
  if (!all.contains("users") || !all["users"].is_object())
    throw std::runtime_error("its users must be an object, with their names as keys");
  Users users;
  for (const auto& [name, given] : all["users"].items())
    users.push_back(std::make_shared<User>(user_in(name, given)));
  return users;
} catch (const std::runtime_error& error) {
  throw duckdb::InvalidInputException("The file of users \"%s\": %s", path, error.what());
}

}  // namespace scoter
