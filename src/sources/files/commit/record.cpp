#include "sources/files/commit/record.hpp"

#include <arrow/util/uri.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "scoter/duckdb.hpp"

namespace scoter {
namespace {

using duckdb::StringUtil;
using nlohmann::json;

constexpr int kFormat = 1;
constexpr auto kRemedies = std::to_array<std::string_view>({"discard", "undo", "finish"});

// A file's name is any bytes, and JSON holds only UTF-8.
std::string escape(const std::string& path) {
  return StringUtil::URLEncode(path, /*encode_slash=*/false);
}

json escape_all(const std::vector<std::string>& paths) {
  json list = json::array();
  for (const auto& path : paths) list.push_back(escape(path));
  return list;
}

std::string path_from(const json& text) {
  std::string path = arrow::util::UriUnescape(text.get<std::string>());
  if (!stays_inside(path)) throw std::invalid_argument("it names a file outside its folder");
  return path;
}

Record from_format_1(const json& fields) {
  Record record{.id = fields.at("id"),
                .machine = fields.at("machine"),
                .process = fields.at("process"),
                .beat = fields.at("beat")};
  const auto* remedy = std::ranges::find(kRemedies, fields.at("remedy").get<std::string>());
  if (remedy == kRemedies.end() || !std::ranges::all_of(record.id, StringUtil::CharacterIsHex))
    throw std::invalid_argument("its remedy or its id is unknown");
  record.remedy = static_cast<Record::Remedy>(remedy - kRemedies.begin());
  for (const auto& file : fields.at("arrivals")) {
    record.arrivals.push_back({path_from(file.at("name")), path_from(file.at("staged")),
                               file.at("replaces"), file.at("upload")});
  }
  for (const auto& file : fields.at("departures")) record.departures.push_back(path_from(file));
  for (const auto& folder : fields.at("folders")) record.folders.push_back(path_from(folder));
  return record;
}

}  // namespace

bool is_hidden(std::string_view path) {
  for (size_t at = path.find(kStaging); at != std::string::npos; at = path.find(kStaging, at + 1)) {
    if (at == 0 || path[at - 1] == '/') return true;
  }
  return false;
}

bool stays_inside(std::string_view path) {
  const std::filesystem::path parts(path);
  return !parts.empty() && parts.is_relative() && path.find('\0') == std::string::npos &&
         std::ranges::none_of(parts, [](const auto& part) { return part == ".."; });
}

std::string Record::encode() const {
  json files = json::array();
  for (const Arrival& file : arrivals) {
    files.push_back({{"name", escape(file.name)},
                     {"staged", escape(file.staged)},
                     {"replaces", file.replaces},
                     {"upload", file.upload}});
  }
  return json{{"format", kFormat},
              {"id", id},
              {"remedy", kRemedies.at(static_cast<size_t>(remedy))},
              {"arrivals", std::move(files)},
              {"departures", escape_all(departures)},
              {"folders", escape_all(folders)},
              {"machine", machine},
              {"process", process},
              {"beat", beat}}
      .dump();
}

Record Record::decode(const std::string& text, const std::string& path) {
  int format = 0;
  try {
    const json fields = json::parse(text);
    format = fields.at("format");
    if (format == kFormat) return from_format_1(fields);
  } catch (const std::exception& error) {
    throw duckdb::IOException("The record \"%s\" of an unfinished write is damaged: %s", path,
                              error.what());
  }
  throw duckdb::IOException(
      "The record \"%s\" of an unfinished write has format %d, but this Scoter knows only %d. Read "
      "the folder once with the version that wrote it",
      path, format, kFormat);
}

}  // namespace scoter
