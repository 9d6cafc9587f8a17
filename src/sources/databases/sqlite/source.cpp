#include <filesystem>

#include "sources/databases/driver/built_in_sources.hpp"
#include "sources/databases/sqlite/connection.hpp"

namespace scoter {
namespace {

class SqliteSource final : public Source {
 public:
  explicit SqliteSource(std::string path) : path_(std::move(path)) {}

  std::string describe() const override { return path_; }
  std::string default_schema() const override { return "main"; }
  const Dialect& dialect() const override { return sqlite_dialect(); }
  // Each open transaction holds one, and they cost no server anything.
  size_t usual_connections() const override { return 100; }
  std::unique_ptr<SourceConnection> connect() const override {
    return std::make_unique<SqliteConnection>(path_);
  }

 private:
  std::string path_;
};

// So that later connections open the same file from any working folder.
std::string absolute_path(const std::string& text, duckdb::FileSystem& files) {
  constexpr std::string_view kScheme = "file:";
  if (text.empty()) throw duckdb::InvalidInputException("name the file of the database");
  if (!text.starts_with(kScheme)) return std::filesystem::absolute(files.ExpandPath(text));
  if (text.starts_with("file:/")) return text;
  return std::format("{}{}/{}", kScheme,
                     duckdb::StringUtil::URLEncode(std::filesystem::current_path(), false),
                     text.substr(kScheme.size()));
}

}  // namespace

void add_sqlite(duckdb::DatabaseInstance& database) {
  add_source_type(
      database, "scoter_sqlite", [&database](const std::string& text, const Credentials&) {
        return std::make_shared<SqliteSource>(absolute_path(text, database.GetFileSystem()));
      });
}

}  // namespace scoter
