#include "server/file_access.hpp"

#include <duckdb/common/multi_file/multi_file_list.hpp>
#include <duckdb/common/opener_file_system.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_data.hpp>
#include <duckdb/main/database_manager.hpp>
#include <duckdb/planner/extension_callback.hpp>

#include "base/guarded_files.hpp"
#include "base/setting.hpp"
#include "service/database.hpp"
#include "service/tokens.hpp"

namespace scoter {
namespace {

namespace fs = std::filesystem;
using duckdb::FileSystem;
using duckdb::OpenFileInfo;
using duckdb::PermissionException;
using Opener = duckdb::optional_ptr<duckdb::FileOpener>;

// What DuckDB and SQLite keep beside a database.
constexpr std::array kDatabaseEndings{"",     ".wal", ".wal.checkpoint", ".wal.recovery", ".tmp",
                                      "-wal", "-shm", "-journal"};

// By name, because other processes spill too: workers on this machine, for one.
bool is_spill(const std::string& path) {
  return path.find("/scoter-spill-") != std::string::npos ||
         path.find("/duckdb_temp_") != std::string::npos;
}

bool is_below(const std::string& place, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders,
                             [&](const auto& folder) { return place.starts_with(folder); });
}

// The next reader would carry out a commit's record that a client had written there.
void refuse_staging(const std::string& path) {
  if (path.find("/.scoter-") != std::string::npos)
    throw PermissionException("Names that begin with .scoter- belong to unfinished writes");
}

void refuse_pattern(const std::string& folder) {
  if (folder.find('*') == std::string::npos) return;
  throw duckdb::InvalidInputException("\"%s\" is a pattern. A folder covers all below it", folder);
}

bool holds_spill(const std::string& folder) {
  std::error_code ignored;
  return std::ranges::any_of(
      fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied,
                                       ignored),
      [](const fs::directory_entry& entry) { return is_spill(entry.path()); });
}

// Lies around the connection's file system, which adds the opener and makes DuckDB's own checks.
class ClientFiles final : public duckdb::OpenerFileSystem, public GuardedFiles {
 public:
  ClientFiles(duckdb::unique_ptr<FileSystem> inner, std::shared_ptr<const FileAccess> access)
      : inner_(std::move(inner)), access_(std::move(access)) {}

  void require_read(const std::string& path) const override { access_->require_read(path); }
  void require_write(const std::string& path) const override { access_->require_write(path); }

  FileSystem& GetFileSystem() const override { return *inner_; }
  Opener GetOpener() const override { return nullptr; }
  std::string GetHomeDirectory() override { return inner_->GetHomeDirectory(); }
  std::string ExpandPath(const std::string& path) override { return inner_->ExpandPath(path); }

  void CreateDirectory(const std::string& path, Opener opener) override {
    access_->require_write(path);
    OpenerFileSystem::CreateDirectory(path, opener);
  }
  void RemoveDirectory(const std::string& path, Opener opener) override {
    access_->require_write(path);
    OpenerFileSystem::RemoveDirectory(path, opener);
  }
  void MoveFile(const std::string& from, const std::string& to, Opener opener) override {
    access_->require_write(from);
    access_->require_write(to);
    OpenerFileSystem::MoveFile(from, to, opener);
  }
  void RemoveFile(const std::string& path, Opener opener) override {
    access_->require_write(path);
    OpenerFileSystem::RemoveFile(path, opener);
  }
  bool TryRemoveFile(const std::string& path, Opener opener) override {
    access_->require_write(path);
    return OpenerFileSystem::TryRemoveFile(path, opener);
  }
  void RemoveFiles(const duckdb::vector<std::string>& paths, Opener opener) override {
    for (const auto& path : paths) access_->require_write(path);
    OpenerFileSystem::RemoveFiles(paths, opener);
  }

  using FileSystem::Glob;
  duckdb::vector<OpenFileInfo> Glob(const std::string& pattern,
                                    duckdb::FileOpener* opener) override {
    access_->require_read(pattern);
    return checked(OpenerFileSystem::Glob(pattern, opener));
  }

 protected:
  duckdb::unique_ptr<duckdb::FileHandle> OpenFileExtended(const OpenFileInfo& file,
                                                          duckdb::FileOpenFlags flags,
                                                          Opener opener) override {
    if (flags.OpenForWriting()) {
      access_->require_write(file.path);
    } else {
      access_->require_read(file.path);
    }
    return OpenerFileSystem::OpenFileExtended(file, flags, opener);
  }

  duckdb::unique_ptr<duckdb::MultiFileList> GlobFilesExtended(const std::string& pattern,
                                                              const duckdb::FileGlobInput& input,
                                                              Opener opener) override {
    access_->require_read(pattern);
    auto files = OpenerFileSystem::GlobFilesExtended(pattern, input, opener);
    if (IsRemoteFile(pattern)) return files;  // a store has no links, and lists lazily
    return make_uniq<duckdb::SimpleMultiFileList>(checked(files->GetAllFiles()));
  }

 private:
  // Workers open what the head has only listed.
  duckdb::vector<OpenFileInfo> checked(duckdb::vector<OpenFileInfo> files) const {
    std::erase_if(files, [&](const OpenFileInfo& file) { return access_->is_private(file.path); });
    for (const auto& file : files) access_->require_read(file.path);
    return files;
  }

  duckdb::unique_ptr<FileSystem> inner_;
  std::shared_ptr<const FileAccess> access_;
};

class Enforcement final : public duckdb::ExtensionCallback {
 public:
  explicit Enforcement(std::shared_ptr<const FileAccess> access) : access_(std::move(access)) {}

  void OnConnectionOpened(ClientContext& context) override { enforce(access_, context); }

 private:
  std::shared_ptr<const FileAccess> access_;
};

}  // namespace

FileAccess::FileAccess(ClientContext& context, const ServerOptions& options)
    : home_(FileSystem::GetFileSystem(context).GetHomeDirectory()) {
  const auto add = [&](std::vector<std::string>& places, const std::string& path) {
    if (!path.empty()) places.push_back(real(path));
  };
  for (const auto& folder : options.writable_folders) add(writable_, folder);
  readable_ = writable_;
  for (const auto& folder : options.allowed_folders) add(readable_, folder);

  auto& databases = duckdb::DatabaseManager::Get(context);
  std::set<std::string> delta_tables;
  for (const auto& database : databases.GetDatabases()) {
    if (duckdb::Catalog& catalog = database->GetCatalog(); catalog.GetCatalogType() == "delta")
      delta_tables.insert(real(catalog.GetDBPath()));
  }
  for (const auto& database : databases.GetAttachedDatabasePaths()) {
    const std::string target = real(database);
    if (delta_tables.contains(target)) continue;
    for (const char* ending : kDatabaseEndings) {
      add(private_, database + ending);
      add(private_, target.substr(0, target.size() - 1) + ending);
    }
  }
  for (const auto& file : options.private_files) add(private_, file);
  for (const auto& file : options.plugins) add(private_, file);
  add(private_, options.users_file);
  add(private_, options.listening.tls_key);
  add(private_, token_folder());
  add(private_, setting_text(context, "secret_directory"));
  add(private_, "/proc");  // it has the process's variables and memory

  add(spill_parents_, context.db->config.options.temporary_directory);
  std::error_code ignored;
  add(spill_parents_, fs::temp_directory_path(ignored));
}

std::shared_ptr<const FileAccess> FileAccess::narrowed(const User& user) const {
  auto own = std::make_shared<FileAccess>(*this);
  own->user_ = user.name;
  if (user.rights.folders) own->readable_.clear();
  if (user.rights.writable_folders) own->writable_.clear();
  for (const auto& folder : user.rights.folders.value_or(Rights::Folders())) {
    refuse_pattern(folder);
    require_read(folder);
    own->readable_.push_back(real(folder));
  }
  for (const auto& folder : user.rights.writable_folders.value_or(Rights::Folders())) {
    refuse_pattern(folder);
    require_write(folder);
    own->readable_.push_back(own->writable_.emplace_back(real(folder)));
  }
  return own;
}

// As the kernel finds it. DuckDB's own way drops `link/..` from a path that doesn't exist yet.
std::string FileAccess::real(const std::string& path) const {
  if (path.find('\0') != std::string::npos)
    throw PermissionException("A path can't hold a zero byte");
  std::string place = path;
  if (FileSystem::IsRemoteFile(path)) {
    refuse_to_climb(path);
  } else {
    place = path.starts_with('~') ? home_ + path.substr(1) : FileSystem::ExpandPath(path, nullptr);
    fs::path found;
    for (const auto& part : fs::current_path() / place) {
      std::error_code error;
      found = (found / part).lexically_normal();
      if (!fs::is_symlink(found, error)) continue;
      const auto target = fs::canonical(found, error);
      // Writing to a link that leads nowhere would make a file there.
      found = error ? fs::path("/proc") : target;
    }
    place = found;
  }
  return place.ends_with('/') ? place : place + "/";
}

bool FileAccess::is_private_place(const std::string& place) const {
  return is_spill(place) || is_below(place, private_);
}

bool FileAccess::is_private(const std::string& path) const { return is_private_place(real(path)); }

void FileAccess::require(const std::string& path, const std::vector<std::string>& folders,
                         bool writes) const {
  const std::string place = real(path);
  if (!is_below(place, folders) && !user_.empty())
    throw PermissionException(R"(The user "%s" may not %s "%s")", user_, writes ? "write" : "read",
                              path);
  if (!is_below(place, folders)) {
    throw PermissionException("No %s of this server covers \"%s\"",
                              writes ? "--allow-write" : "--allow", path);
  }
  if (is_private_place(place))
    throw PermissionException("\"%s\" is one of the server's own files", path);
}

void FileAccess::require_read(const std::string& path) const {
  require(path, readable_, /*writes=*/false);
}

void FileAccess::require_write(const std::string& path) const {
  require(path, writable_, /*writes=*/true);
}

void FileAccess::require_writes_of(ClientContext& context, const LogicalOperator& op) const {
  if (op.type == LogicalOperatorType::LOGICAL_COPY_TO_FILE)
    require_copy(context, op.Cast<duckdb::LogicalCopyToFile>());
  if (op.type == LogicalOperatorType::LOGICAL_EXPORT)
    require_write(op.Cast<duckdb::LogicalExport>().copy_info->file_path);
}

void FileAccess::require_copy(ClientContext& context, const duckdb::LogicalCopyToFile& copy) const {
  require_write(copy.file_path);
  refuse_staging(real(copy.file_path));
  if (!copy.partition_output && !copy.per_thread_output && !copy.rotate) return;
  const std::string folder = real(copy.file_path);
  const std::string name = copy.filename_pattern.CreateFilename(FileSystem::GetFileSystem(context),
                                                                "folder", copy.file_extension, 0);
  if (name.find("/../") != std::string::npos)
    throw PermissionException("A file's name can't lead out of its folder");
  refuse_staging(name);
  require_write(folder + name.substr(name.find('/') + 1));
  const auto is_inside = [&](const std::string& place) { return place.starts_with(folder); };
  if (std::ranges::any_of(private_, is_inside) || std::ranges::any_of(spill_parents_, is_inside) ||
      (copy.overwrite_mode == duckdb::CopyOverwriteMode::COPY_OVERWRITE && holds_spill(folder))) {
    throw PermissionException("\"%s\" holds files of the server's own. Write to a folder inside it",
                              copy.file_path);
  }
}

void enforce(std::shared_ptr<const FileAccess> access, ClientContext& context) {
  auto& files = duckdb::ClientData::Get(context).client_file_system;
  files = make_uniq<ClientFiles>(std::move(files), std::move(access));
}

void enforce(std::shared_ptr<const FileAccess> access, duckdb::DatabaseInstance& database) {
  duckdb::ExtensionCallback::Register(database.config,
                                      duckdb::make_shared_ptr<Enforcement>(std::move(access)));
}

}  // namespace scoter
