// What a commit leaves for the next reader or writer, in case its head dies. It is a stored format,
// which docs/writing.md describes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scoter {

/// The folder, inside a written one, that holds all of a write that isn't committed. No file whose
/// path has a part that starts like this is data.
constexpr std::string_view kStaging = ".scoter-staging";

inline std::string staging_in(std::string_view folder) {
  return std::string(folder) + "/" + std::string(kStaging);
}

bool is_hidden(std::string_view path);

/// Whether a relative path stays inside its folder.
bool stays_inside(std::string_view path);

/// A new file. Its paths are relative to the written folder.
struct Arrival {
  std::string name;
  std::string staged;
  bool replaces = false;  // an old file of the same name
  std::string upload;     // in S3, the id of the upload that holds its bytes out of view
};

struct Record {
  /// What must happen if the head is gone.
  enum class Remedy : uint8_t {
    discard,  // no data file has changed, or all have: only hidden ones must go
    undo,
    finish,
  };

  std::string id;  // of the write
  Remedy remedy = Remedy::discard;
  std::vector<Arrival> arrivals;
  std::vector<std::string> departures;  // old files that no arrival replaces
  std::vector<std::string> folders;     // on disk, those that the commit makes
  std::string machine;                  // in S3, where its head runs
  int64_t process = 0;
  uint64_t beat = 0;  // in S3, makes each renewal differ

  std::string encode() const;
  /// Throws if it is damaged, or of a later format. The error names it by `path`.
  static Record decode(const std::string& text, const std::string& path);
};

}  // namespace scoter
