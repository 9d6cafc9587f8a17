#include "service/tokens.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/random_name.hpp"
#include "scoter/duckdb.hpp"

namespace scoter {
namespace {

// gRPC refuses headers of a few times this.
constexpr size_t kMostTokenBytes = 1024;

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

std::string variable_text(const char* name) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): only read
  return text ? text : "";
}

[[noreturn]] void fail(const TokenSource& source, const std::string& reason) {
  throw duckdb::IOException("Can't use the token in \"%s\": %s. Mend that, or set %s",
                            (token_folder() / source.file_name).string(), reason, source.variable);
}

// The file gets its name only when it is whole, and the first of several processes wins.
void make_file(const TokenSource& source) {
  const auto folder = token_folder();
  if (folder.empty())
    throw duckdb::IOException("There is no HOME for a token. Set %s", source.variable);
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  std::string draft = folder / ".draft-XXXXXX";
  const int handle = mkostemp(draft.data(), O_CLOEXEC);
  if (handle < 0) fail(source, std::generic_category().message(errno));
  const std::string line = random_name() + "\n";
  const bool is_there =
      write(handle, line.data(), line.size()) == std::ssize(line) && fsync(handle) == 0 &&
      (link(draft.c_str(), (folder / source.file_name).c_str()) == 0 || errno == EEXIST);
  const int error = errno;
  close(handle);
  unlink(draft.c_str());
  if (!is_there) fail(source, std::generic_category().message(error));
}

}  // namespace

std::filesystem::path token_folder() {
  if (const std::filesystem::path base = variable_text("XDG_CONFIG_HOME"); base.is_absolute())
    return base / "scoter";
  const std::filesystem::path home = variable_text("HOME");
  return home.is_absolute() ? home / ".config/scoter" : "";
}

std::string TokenSource::from_variable() const { return variable_text(variable); }

std::string TokenSource::find() const {
  if (auto given = from_variable(); !given.empty() || token_folder().empty()) return given;
  const File file(std::fopen((token_folder() / file_name).c_str(), "re"), std::fclose);
  if (!file && (errno == ENOENT || errno == ENOTDIR)) return "";
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0)
    fail(*this, std::generic_category().message(errno));
  if (status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)
    fail(*this, "it must be yours, and closed to other users (chmod 600)");
  std::string token(kMostTokenBytes, '\0');
  token.resize(std::fread(token.data(), 1, token.size(), file.get()));
  duckdb::StringUtil::Trim(token);
  if (token.empty()) fail(*this, "it is empty");
  return token;
}

std::string TokenSource::get() const {
  if (auto token = find(); !token.empty()) return token;
  make_file(*this);
  auto token = find();
  if (token.empty()) fail(*this, "it is a link that leads nowhere");
  return token;
}

}  // namespace scoter
