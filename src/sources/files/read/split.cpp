#include "sources/files/read/split.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace scoter {
namespace {

// Opening a file takes about as long as reading this much of one.
constexpr uint64_t kOpenBytes = uint64_t{32} << 10U;
constexpr uint64_t kOpenUrlBytes = uint64_t{512} << 10U;
// Finding a cut in a text file may take a few megabytes.
constexpr uint64_t kLeastPieceBytes = uint64_t{8} << 20U;

constexpr int64_t kNanosecondsPerMicro = 1000;

uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(value) * numerator / denominator);
}

uint64_t cost_to_open(const Split& file) { return is_url(file.path) ? kOpenUrlBytes : kOpenBytes; }

std::optional<FileVersion> version_on_disk(const std::string& path) {
  constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileVersion{static_cast<uint64_t>(status.st_size),
                     (status.st_mtim.tv_sec * kNanosecondsPerSecond) + status.st_mtim.tv_nsec};
}

}  // namespace

bool Split::holds(uint64_t group, uint64_t before, uint64_t rows, uint64_t total) const {
  const uint64_t middle = scale(version.bytes, before + (rows / 2), std::max<uint64_t>(total, 1));
  const uint64_t position = std::min(middle, version.bytes - 1);
  return from <= position && position < to && group % std::max<uint64_t>(stride, 1) == first_group;
}

std::optional<FileVersion> version_of(ClientContext& context, const duckdb::OpenFileInfo& file) {
  if (!is_url(file.path)) return version_on_disk(file.path);
  auto& files = duckdb::FileSystem::GetFileSystem(context);
  const auto handle = files.OpenFile(file, duckdb::FileFlags::FILE_FLAGS_READ);
  const auto modified = files.GetLastModifiedTime(*handle);
  return FileVersion{
      handle->GetFileSize(),
      duckdb::Timestamp::IsFinite(modified) ? modified.value * kNanosecondsPerMicro : 0,
      files.GetVersionTag(*handle)};
}

duckdb::OpenFileInfo planned_file(ClientContext& context, const Split& split) {
  duckdb::OpenFileInfo file(split.path);
  const FileVersion& planned = split.version;
  if (!context.db->config.CanAccessFile(split.path, duckdb::FileType::FILE_TYPE_REGULAR))
    throw duckdb::PermissionException("The file \"%s\" lies outside the folders that --allow names",
                                      split.path);
  if (split.known == Split::Known::nothing) return file;
  if (!planned.tag.empty() || split.known == Split::Known::size) {
    // httpfs then saves a request, and compares the tag with that of every answer.
    file.extended_info = duckdb::make_shared_ptr<duckdb::ExtendedOpenFileInfo>();
    file.extended_info->options = {
        {"etag", planned.tag},
        {"file_size", Value::UBIGINT(planned.bytes)},
        {"last_modified", Value::TIMESTAMP(duckdb::timestamp_t(planned.modified_nanoseconds /
                                                               kNanosecondsPerMicro))}};
    if (split.known == Split::Known::size)
      file.extended_info->options["validate_external_file_cache"] = Value::BOOLEAN(false);
    return file;
  }
  const auto found = version_of(context, file);
  if (!found) {
    throw duckdb::IOException(
        "Can't see the file \"%s\". Every worker needs the head's files under the same paths",
        split.path);
  }
  if (*found != planned) {
    throw duckdb::IOException(
        "The file \"%s\" isn't the one that the query was planned for: its size or modification "
        "time differs. Run the query again once the file is complete",
        split.path);
  }
  return file;
}

bool can_read(duckdb::DatabaseInstance& worker, const LocalFile& file) try {
  return worker.config.CanAccessFile(file.path, duckdb::FileType::FILE_TYPE_REGULAR) &&
         access(file.path.c_str(), R_OK) == 0 &&
         version_on_disk(file.path) == FileVersion{file.bytes, file.modified_nanoseconds};
} catch (const std::exception&) {
  return false;
}

std::vector<uint64_t> starts_of(const std::vector<Split>& files) {
  std::vector<uint64_t> starts{0};
  starts.reserve(files.size() + 1);
  for (const Split& file : files)
    starts.push_back(starts.back() + cost_to_open(file) + file.version.bytes);
  return starts;
}

std::vector<Split> share_of(const std::vector<Split>& files, std::span<const uint64_t> starts,
                            size_t task, size_t tasks, bool is_text) {
  const uint64_t first = scale(starts.back(), task, tasks);
  const uint64_t last = scale(starts.back(), task + 1, tasks);
  std::vector<Split> share;
  for (auto i = static_cast<size_t>(std::ranges::upper_bound(starts, first) - starts.begin() - 1);
       i < files.size() && starts[i] < last; ++i) {
    const Split& file = files[i];
    const uint64_t start = starts[i];
    const uint64_t weight = starts[i + 1] - start;
    const uint64_t middle = start + (weight / 2);
    const auto within = [&](uint64_t bound) {
      return scale(file.version.bytes, std::clamp(bound, start, start + weight) - start, weight);
    };
    if (!file.is_divisible || (is_text && 2 * weight < starts.back() / tasks)) {
      if (first <= middle && middle < last) share.push_back(file);
    } else if (within(first) < within(last)) {
      Split& split = share.emplace_back(file);
      split.from = within(first);
      split.to = within(last);
    }
  }
  return share;
}

std::vector<Split> in_pieces(const std::vector<Split>& splits, size_t threads) {
  std::vector<Split> pieces;
  for (const Split& split : splits) {
    const uint64_t bytes = split.to - split.from;
    const uint64_t count =
        split.is_divisible ? std::clamp<uint64_t>(bytes / kLeastPieceBytes, 1, threads) : 1;
    for (uint64_t i = 0; i < count; ++i) {
      Split& piece = pieces.emplace_back(split);
      piece.from = split.from + scale(bytes, i, count);
      piece.to = split.from + scale(bytes, i + 1, count);
    }
  }
  return pieces;
}

uint64_t weight_of(const std::vector<Split>& files) {
  uint64_t total = 0;
  for (const Split& file : files)
    total += file.to - file.from + (&file == files.data() ? 0 : cost_to_open(file));
  return total;
}

}  // namespace scoter
