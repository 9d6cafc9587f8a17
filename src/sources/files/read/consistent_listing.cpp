// A listing is whole if no commit is under way after it, and a second one then gives the same.
#include "sources/files/read/consistent_listing.hpp"

#include <fcntl.h>

#include <duckdb/function/scalar/string_common.hpp>
#include <filesystem>

#include "base/parallel_for.hpp"
#include "base/setting.hpp"
#include "sources/files/commit/s3_folder.hpp"
#include "sources/files/commit/s3_lease.hpp"
#include "sources/files/commit/s3_objects.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

constexpr const char* kStamp = "scoter_stamp";
// A folder to which other programs keep adding never lists the same twice. Only those listings
// count at which no write of Scoter's was seen.
constexpr int kMostListings = 4;
// A folder that is older needs no second listing. It allows for a file server's clock.
constexpr std::chrono::seconds kRecent{60};
constexpr std::chrono::milliseconds kLongestPause{200};

// A file may grow, as a log does, and stay the same file. Numbers alone are used again.
std::string stamp_of(const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0) return "gone";
  if ((status.stx_mask & STATX_BTIME) == 0) status.stx_btime = {};
  return std::format("{} {} {}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

bool changed_since(const std::string& folder, std::chrono::system_clock::time_point time) {
  disk::Status status{};
  return stat((folder + "/").c_str(), &status) != 0 ||
         std::chrono::system_clock::from_time_t(status.st_ctim.tv_sec) >= time;
}

// Stamps the files, and gives their stamps by their paths.
std::map<std::string, std::string> stamp(Batches& batches) {
  std::map<std::string, std::string> stamps;
  for (auto& file : std::views::join(batches)) {
    if (!file.extended_info)
      file.extended_info = duckdb::make_shared_ptr<duckdb::ExtendedOpenFileInfo>();
    file.extended_info->options[kStamp] = stamps[file.path] = stamp_of(file.path);
  }
  return stamps;
}

// Those that hold the files, up to and with `base`.
std::set<std::string> folders_of(const Batches& batches, const std::string& base) {
  std::set<std::string> parents;
  for (const auto& file : std::views::join(batches))
    parents.insert(file.path.substr(0, file.path.rfind('/') + 1));
  std::set<std::string> folders{base};
  for (const auto& parent : parents) {
    std::string folder = disk::parent_of(std::filesystem::absolute(parent + "."));
    while (!folder.empty() && folders.insert(folder).second) folder = disk::parent_of(folder);
  }
  return folders;
}

std::string base_of(ClientContext& context, const std::string& pattern) {
  const auto path = duckdb::FileSystem::GetFileSystem(context).ExpandPath(pattern);
  const auto plain = path.substr(0, path.find_first_of("*?["));
  return disk::parent_of(std::filesystem::absolute(plain.substr(0, plain.rfind('/') + 1) + "."));
}

using Parts = std::span<const std::string>;

// As httpfs matches a key.
bool matches(Parts key, Parts pattern) {
  if (key.empty() || pattern.empty()) return key.empty() && pattern.empty();
  if (pattern[0] == "**")
    return pattern.size() == 1 || matches(key, pattern.subspan(1)) ||
           matches(key.subspan(1), pattern);
  return duckdb::Glob(key[0].data(), key[0].size(), pattern[0].data(), pattern[0].size()) &&
         matches(key.subspan(1), pattern.subspan(1));
}

using Tags = std::map<std::string, std::string>;

std::string unquoted(std::string tag) {
  std::erase(tag, '"');
  return tag;
}

Tags tags_of(const Batches& batches) {
  Tags tags;
  for (const auto& file : std::views::join(batches)) {
    auto& tag = tags[file.path];
    if (file.extended_info && file.extended_info->options.contains("etag"))
      tag = unquoted(file.extended_info->options.at("etag").ToString());
  }
  return tags;
}

// Waits out the commits of these folders, and gives whether there was one.
bool wait_for_commits(ClientContext& context, const S3Client& client,
                      const std::vector<std::string>& folders) {
  std::atomic<bool> has_waited = false;
  parallel_for(folders.size(), [&](size_t i) {
    if (!context.db->config.CanAccessFile(folders[i], duckdb::FileType::FILE_TYPE_DIR)) return;
    const auto found = S3Lease::look(client, folders[i]);
    if (!found || (found->record.remedy == Record::Remedy::discard && !found->is_abandoned)) return;
    if (found->record.remedy != Record::Remedy::discard) has_waited = true;
    poll_until(context, kLongestPause,
               [&] { return settle(client, folders[i]) != Activity::committing; });
  });
  return has_waited;
}

}  // namespace

std::vector<std::string> folders_around(ClientContext& context, const std::string& pattern) {
  std::error_code ignored;
  std::string base = std::filesystem::weakly_canonical(base_of(context, pattern) + "/", ignored);
  if (!base.ends_with('/')) base += '/';
  return disk::ancestors_of(base);
}

Batches list_whole_on_disk(ClientContext& context, Pins& pins, const std::string& pattern,
                           const List& list) {
  const auto around = folders_around(context, pattern);
  if (!duckdb::FileSystem::HasGlob(pattern)) {
    if (!around.empty() && !pins.has(around[0])) pins.enter(context, around);
    return list();
  }
  const auto recently = std::chrono::system_clock::now() - kRecent;
  const std::string base = base_of(context, pattern);
  pins.enter(context, around);
  std::optional<std::map<std::string, std::string>> before;
  for (int quiet = 0;;) {
    Batches batches = list();
    auto stamps = stamp(batches);
    if (stamps == before || quiet == kMostListings) return batches;
    const auto folders = folders_of(batches, base);
    const bool has_met_a_write = pins.enter(context, around, folders);
    if (!has_met_a_write && std::ranges::none_of(folders, [&](const std::string& folder) {
          return !base.starts_with(folder + "/") && changed_since(folder, recently);
        }))
      return batches;
    if (!has_met_a_write) ++quiet;
    before = std::move(stamps);
  }
}

Batches list_whole_in_s3(ClientContext& context, const std::string& pattern, const List& list) {
  const size_t wildcard = pattern.find_first_of("*[\\");
  if (wildcard == std::string::npos || setting_text(context, "s3_url_compatibility_mode") == "true")
    return list();
  const std::string prefix = pattern.substr(0, wildcard);
  const bool is_shallow =
      pattern.find('/', wildcard) == std::string::npos && !pattern.ends_with("**");
  const auto parts = duckdb::StringUtil::Split(pattern, '/');
  const std::string record = S3Lease::record_in("");
  std::optional<Tags> before;
  for (int quiet = 0;;) {
    Batches batches = list();
    const S3Client client(context, pattern, {&context});  // httpfs has renewed its keys by now
    if (wait_for_commits(context, client, folders_up_from(disk::parent_of(prefix)))) continue;
    // This one shows the records of inner folders too, each before its folder's files.
    const auto objects = s3::try_list(client, prefix, is_shallow);
    if (!objects) return batches;
    Tags tags;
    std::vector<std::string> written;
    for (const auto& [rest, object] : *objects) {
      const std::string url = prefix + rest;
      if (url.ends_with(record)) written.push_back(url.substr(0, url.size() - record.size()));
      if (!is_hidden(url) && matches(duckdb::StringUtil::Split(url, '/'), parts))
        tags[url] = unquoted(object.tag);
    }
    if (wait_for_commits(context, client, written)) continue;
    if (tags == tags_of(batches) || tags == before || ++quiet == kMostListings) return batches;
    before = std::move(tags);
  }
}

bool is_as_listed(const duckdb::OpenFileInfo& file) {
  if (!file.extended_info) return true;
  const auto stamp = file.extended_info->options.find(kStamp);
  return stamp == file.extended_info->options.end() ||
         duckdb::StringValue::Get(stamp->second) == stamp_of(file.path);
}

}  // namespace scoter
