#include "sources/files/read/byte_range.hpp"

#include <duckdb/common/opener_file_system.hpp>
#include <duckdb/main/client_data.hpp>

namespace scoter {
namespace {

constexpr const char* kRangeFrom = "scoter_from";
constexpr const char* kRangeTo = "scoter_to";

// Mostly the first read finds the record.
constexpr uint64_t kFirstLookBytes = uint64_t{64} << 10U;
constexpr uint64_t kLaterLookBytes = uint64_t{4} << 20U;

// At the start of a file, an empty line or a byte-order mark is read differently.
bool may_start_a_file(char first) { return first != '\n' && first != '\r' && first != '\xEF'; }

struct RangeHandle final : duckdb::FileHandle {
  RangeHandle(duckdb::FileSystem& files, duckdb::unique_ptr<FileHandle> own, uint64_t own_from,
              uint64_t to)
      : FileHandle(files, own->path, own->flags),
        whole(std::move(own)),
        from(own_from),
        size(to - own_from) {}
  void Close() override {}

  duckdb::unique_ptr<FileHandle> whole;
  uint64_t from;
  uint64_t size;
  uint64_t position = 0;
  std::mutex of_a_store;
};

class RangeFiles final : public duckdb::FileSystem {
 public:
  using Handle = duckdb::FileHandle;

  std::string GetName() const override { return "RangeFiles"; }
  void Read(Handle& handle, void* buffer, int64_t bytes, idx_t location) override {
    auto& range = handle.Cast<RangeHandle>();
    std::unique_lock lock(range.of_a_store, std::defer_lock);
    if (!range.whole->OnDiskFile()) lock.lock();
    if (bytes > 0) range.whole->Read(buffer, static_cast<idx_t>(bytes), range.from + location);
  }
  int64_t Read(Handle& handle, void* buffer, int64_t most) override {
    auto& range = handle.Cast<RangeHandle>();
    const auto bytes = std::min(most, static_cast<int64_t>(range.size - range.position));
    Read(handle, buffer, bytes, range.position);
    range.position += static_cast<uint64_t>(bytes);
    return bytes;
  }
  int64_t GetFileSize(Handle& handle) override {
    return static_cast<int64_t>(handle.Cast<RangeHandle>().size);
  }
  void Seek(Handle& handle, idx_t location) override {
    auto& range = handle.Cast<RangeHandle>();
    range.position = std::min<uint64_t>(location, range.size);
  }
  void Reset(Handle& handle) override { Seek(handle, 0); }
  idx_t SeekPosition(Handle& handle) override { return handle.Cast<RangeHandle>().position; }
  bool CanSeek() override { return true; }
  // Or the JSON reader would open the whole file again, by its path.
  bool OnDiskFile(Handle&) override { return true; }
};

class FilesWithRanges final : public duckdb::OpenerFileSystem {
 public:
  using Opener = duckdb::optional_ptr<duckdb::FileOpener>;

  explicit FilesWithRanges(duckdb::unique_ptr<FileSystem> inner) : inner_(std::move(inner)) {}

  FileSystem& GetFileSystem() const override { return *inner_; }
  Opener GetOpener() const override { return nullptr; }
  std::string GetHomeDirectory() override { return inner_->GetHomeDirectory(); }
  std::string ExpandPath(const std::string& path) override { return inner_->ExpandPath(path); }

 protected:
  duckdb::unique_ptr<duckdb::FileHandle> OpenFileExtended(const duckdb::OpenFileInfo& file,
                                                          duckdb::FileOpenFlags flags,
                                                          Opener opener) override {
    auto whole = OpenerFileSystem::OpenFileExtended(file, flags, opener);
    if (!file.extended_info || !file.extended_info->options.contains(kRangeFrom)) return whole;
    const auto& options = file.extended_info->options;
    return make_uniq<RangeHandle>(ranges_, std::move(whole),
                                  options.at(kRangeFrom).GetValue<uint64_t>(),
                                  options.at(kRangeTo).GetValue<uint64_t>());
  }

 private:
  duckdb::unique_ptr<FileSystem> inner_;
  RangeFiles ranges_;
};

}  // namespace

uint64_t next_record(ClientContext& context, duckdb::FileHandle& file, uint64_t from,
                     const EndsRecord& ends_record) {
  const uint64_t size = file.GetFileSize();
  std::string block;
  bool has_ended = false;
  for (uint64_t position = from; position < size;) {
    if (context.interrupted) throw duckdb::InterruptException();
    block.resize(std::min(position == from ? kFirstLookBytes : kLaterLookBytes, size - position));
    file.Read(block.data(), block.size(), position);
    for (std::string_view left = block; !left.empty();) {
      if (has_ended && may_start_a_file(left[0])) return position;
      const auto* end = std::ranges::find_if(left, [](char c) { return c == '\n' || c == '\r'; });
      const auto piece = left.substr(0, static_cast<size_t>(end - left.begin()) + 1);
      has_ended = ends_record(piece);
      left.remove_prefix(piece.size());
      position += piece.size();
    }
  }
  return size;
}

duckdb::OpenFileInfo only_bytes(const duckdb::OpenFileInfo& file, uint64_t from, uint64_t to) {
  duckdb::OpenFileInfo part(file.path);
  part.extended_info = duckdb::make_shared_ptr<duckdb::ExtendedOpenFileInfo>();
  if (file.extended_info) part.extended_info->options = file.extended_info->options;
  part.extended_info->options[kRangeFrom] = Value::UBIGINT(from);
  part.extended_info->options[kRangeTo] = Value::UBIGINT(to);
  return part;
}

void show_byte_ranges(ClientContext& context) {
  auto& files = duckdb::ClientData::Get(context).client_file_system;
  if (!dynamic_cast<FilesWithRanges*>(files.get()))
    files = make_uniq<FilesWithRanges>(std::move(files));
}

void require_range(uint64_t size, uint64_t from, uint64_t to) {
  if (size != to - from)
    throw duckdb::InvalidInputException(
        "An extension of this worker has replaced its file system, so it can't read a part of a "
        "file");
}

}  // namespace scoter
