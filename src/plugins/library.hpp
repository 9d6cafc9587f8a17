// Opening a plug-in's file.
#pragma once

#include <filesystem>

#include "scoter/plugin.hpp"

namespace scoter {

/// A library that this process has opened. It stays so, as plans and running tasks hold its code.
struct OpenLibrary {
  std::function<void(Plugin&)> add_parts;
  std::string checksum;  // empty for a library of operators alone
};

std::string full_path(const std::filesystem::path& file);

/// Opens it only the first time. Throws unless it is a plug-in for this version.
const OpenLibrary& open_library(const std::string& path);

/// Of the file as it is now.
std::string checksum_of_file(const std::string& path);
/// Of what `open_library` gives, without running any of its code. Empty if the file is gone.
std::string checksum_to_open(const std::string& path);

}  // namespace scoter
