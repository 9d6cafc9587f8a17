#include "sources/lakes/read/lake_listing.hpp"

#include <filesystem>

#include "base/guarded_files.hpp"
#include "base/httpfs.hpp"
#include "base/parallel_for.hpp"
#include "sources/files/read/file_format.hpp"

namespace scoter {
namespace {

const Value* option_of(const duckdb::OpenFileInfo& file, const std::string& name) {
  if (!file.extended_info) return nullptr;
  const auto found = file.extended_info->options.find(name);
  return found == file.extended_info->options.end() ? nullptr : &found->second;
}

// Gives the reason why workers can't read it, or nothing.
std::string locate(ClientContext& context, const duckdb::OpenFileInfo& file, Split& split) {
  if (option_of(file, "inlined_data")) return kInlined;
  if (option_of(file, "encryption_key")) return "encrypted files, whose keys don't leave it";
  split.path = duckdb::FileSystem::GetFileSystem(context).ExpandPath(file.path);
  if (const auto* guard = GuardedFiles::of(context)) guard->require_read(file.path);
  if (!context.db->config.CanAccessFile(file.path, duckdb::FileType::FILE_TYPE_REGULAR))
    return "files that aren't allowed";
  if (!is_url(split.path)) {
    split.path = std::filesystem::absolute(split.path);
    split.version = version_of(context, split.path).value_or(FileVersion{});
    return split.version.bytes > 0 ? "" : "files that are missing";
  }
  if (!is_for_httpfs(context, split.path)) return "URLs that httpfs doesn't know";
  const Value* size = option_of(file, "file_size");
  split.version.bytes = size ? size->GetValue<uint64_t>() : 0;
  split.known = split.version.bytes > 0 ? Split::Known::size : Split::Known::nothing;
  return {};
}

// Delta's list has no sizes. Tasks share the row groups of a file by any scale.
void estimate_sizes(ClientContext& context, std::vector<Split>& splits) {
  std::vector<Split*> unsized;
  for (Split& split : splits) {
    if (split.known == Split::Known::nothing) unsized.push_back(&split);
  }
  const auto sample = sample_of(unsized.size(), kRequestsAtOnce);
  std::atomic<uint64_t> bytes = 0;
  parallel_for(sample.size(), [&](size_t i) {
    Split& split = *unsized[sample[i]];
    try {
      split.version = version_of(context, split.path).value_or(FileVersion{});
    } catch (const std::exception&) {
      return;  // the scan reports it, if it gets that far
    }
    if (split.version.bytes > 0) split.known = Split::Known::all;
    bytes += split.version.bytes;
  });
  for (Split* split : unsized) {
    if (split->known == Split::Known::nothing) split->version = {(bytes / sample.size()) + 1};
  }
}

}  // namespace

LakeListing::LakeListing(ClientContext& context, const duckdb::LogicalGet& get)
    : files(bind_data(get).file_list->GetAllFiles()) {
  for (const auto& file : files) {
    if (context.interrupted) throw duckdb::InterruptException();
    Split& split = splits.emplace_back(Split{.name = file.path, .index = splits.size()});
    if (auto reason = locate(context, file, split); !reason.empty())
      on_head[split.index] = std::move(reason);
  }
  estimate_sizes(context, splits);
  for (Split& split : splits) split.to = split.version.bytes;
}

std::vector<Split> LakeListing::shared() const {
  std::vector<Split> own;
  std::ranges::copy_if(splits, std::back_inserter(own),
                       [&](const Split& split) { return !on_head.contains(split.index); });
  return own;
}

std::vector<size_t> sample_of(size_t count, size_t most) {
  const size_t size = std::min(count, most);
  std::vector<size_t> sample(size);
  for (size_t i = 1; i < size; ++i) sample[i] = i * (count - 1) / (size - 1);
  return sample;
}

}  // namespace scoter
