// Keys that may not delete could never remove a staged object or a record. So nothing is stored
// but the final files, which stay out of view until all of their bytes are in the store.
#include <filesystem>

#include "base/parallel_for.hpp"
#include "sources/files/commit/disk.hpp"
#include "sources/files/commit/s3_folder.hpp"
#include "sources/files/commit/s3_objects.hpp"
#include "sources/files/commit/waiting.hpp"

namespace scoter {
namespace {

// Each holds a part in memory.
constexpr size_t kUploadsAtOnce = 4;

class UploadFolder final : public Folder {
 public:
  UploadFolder(std::string url, const std::string& id, bool is_blind)
      : url_(std::move(url)),
        id_(id),
        root_(std::filesystem::temp_directory_path() / ("scoter-upload-" + id)),
        is_blind_(is_blind) {}

  const std::string& staging_root() const override { return root_; }
  bool is_shared() const override { return false; }

  Names begin(ClientContext& context) override {
    wait_for_writers(context, client(context), folders_up_from(url_));
    for (const auto& folder : {root_, staging_in(root_), staging_in(root_) + "/" + id_})
      disk::make_folder(folder, S_IRWXU);
    return list(context);
  }

  Names list(ClientContext& context) override {
    if (is_blind_) return {};
    Names names;
    for (const auto& [name, object] : s3::list(client(context), url_ + "/")) {
      if (!is_hidden(name)) names.insert(name);
    }
    return names;
  }

  void prepare(ClientContext& context, Record change) override {
    if (!change.departures.empty()) {
      throw duckdb::IOException(
          "The write must remove \"%s/%s\", but its keys may not. They need s3:DeleteObject", url_,
          change.departures[0]);
    }
    const S3Client& store = store_.emplace(client(context));
    uploads_.resize(change.arrivals.size());
    parallel_for(kUploadsAtOnce, [&](size_t first) {
      for (size_t i = first; i < uploads_.size(); i += kUploadsAtOnce) {
        const Arrival& file = change.arrivals[i];
        uploads_[i] = s3::Upload::start(store, url_ + "/" + file.name);
        uploads_[i].read_from(store,
                              *duckdb::FileSystem::GetFileSystem(context).OpenFile(
                                  root_ + "/" + file.staged, duckdb::FileFlags::FILE_FLAGS_READ));
      }
    });
  }

  void commit(ClientContext& context) override {
    obey_interrupt(context);
    const S3Client store = client(context).in_manner(kInsistent);
    const auto uploads = std::move(uploads_);
    try {
      parallel_for(uploads.size(), [&](size_t i) { uploads[i].complete(store); });
    } catch (const std::exception& error) {
      throw duckdb::IOException(
          "Some new files may be in \"%s\". Keys without s3:DeleteObject can't undo that. The "
          "cause: %s",
          url_, duckdb::ErrorData(error).RawMessage());
    }
  }

  void end() noexcept override try {
    disk::remove_tree(root_);
    if (!store_) return;
    const S3Client store = store_->in_manner({});
    parallel_for(uploads_.size(), [&](size_t i) {
      try {
        uploads_[i].abort(store);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others may still go
      }
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): what stays is out of view
  }

 private:
  S3Client client(ClientContext& context) const {
    return {context, url_ + "/", {&context, kPatience}};
  }

  std::string url_;
  std::string id_;
  std::string root_;
  bool is_blind_;  // as for DuckDB, keys that may only put are enough to add files
  std::optional<S3Client> store_;
  std::vector<s3::Upload> uploads_;
};

}  // namespace

std::unique_ptr<Folder> folder_in_s3_by_upload(ClientContext& context, std::string url,
                                               const std::string& id, bool only_adds) {
  const bool is_blind =
      only_adds && !s3::try_list({context, url + "/", {&context, kPatience}}, staging_in(url));
  return std::make_unique<UploadFolder>(std::move(url), id, is_blind);
}

}  // namespace scoter
