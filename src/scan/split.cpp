#include "scan/split.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <duckdb/common/exception.hpp>

namespace scoter {
namespace {

uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(value) * numerator / denominator);
}

}  // namespace

bool Split::holds(uint64_t before, uint64_t rows, uint64_t total) const {
  const uint64_t middle = scale(version.bytes, before + (rows / 2), std::max<uint64_t>(total, 1));
  const uint64_t position = std::min(middle, version.bytes - 1);
  return from <= position && position < to;
}

std::optional<FileVersion> version_of(const std::string& path) {
  constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileVersion{static_cast<uint64_t>(status.st_size),
                     (status.st_mtim.tv_sec * kNanosecondsPerSecond) + status.st_mtim.tv_nsec};
}

void check_unchanged(const Split& split) {
  const auto found = version_of(split.path);
  if (!found) {
    throw duckdb::IOException(
        "Can't see the file \"%s\". Every worker needs the head's files under the same paths",
        split.path);
  }
  if (*found != split.version) {
    throw duckdb::IOException(
        "The file \"%s\" isn't the one that the query was planned for: its size or modification "
        "time differs. Run the query again once the file is complete",
        split.path);
  }
}

std::vector<Split> share_of(const std::vector<Split>& files, size_t task, size_t tasks) {
  const uint64_t total = total_bytes(files);
  const uint64_t first = scale(total, task, tasks);
  const uint64_t last = scale(total, task + 1, tasks);
  std::vector<Split> share;
  uint64_t start = 0;
  for (const Split& file : files) {
    const uint64_t end = start + file.version.bytes;
    if (std::max(start, first) < std::min(end, last)) {
      Split& split = share.emplace_back(file);
      split.from = std::max(start, first) - start;
      split.to = std::min(end, last) - start;
    }
    start = end;
  }
  return share;
}

uint64_t total_bytes(const std::vector<Split>& splits) {
  uint64_t total = 0;
  for (const Split& split : splits) total += split.to - split.from;
  return total;
}

}  // namespace scoter
