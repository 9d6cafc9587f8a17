#pragma once

#include "sources/files/commit/folder.hpp"

namespace scoter {

/// `path` is absolute, and `given` is how errors name it. The write makes the folder, but none
/// around it.
std::unique_ptr<Folder> folder_on_disk(std::string path, std::string given, std::string id);

}  // namespace scoter
