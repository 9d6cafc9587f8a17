#include "plugins/library.hpp"

#include <dlfcn.h>

#include <fstream>

#include "base/digest.hpp"

namespace scoter {
namespace {

struct OpenLibraries {
  static OpenLibraries& of_this_process() {
    static OpenLibraries all;
    return all;
  }

  std::mutex mutex;
  std::map<std::string, OpenLibrary> by_path;
};

[[noreturn]] void fail_to_load(const std::string& path, const std::string& reason) {
  throw duckdb::IOException("Can't load the plug-in \"%s\": %s", path, reason);
}

template <class Function>
Function* symbol_in(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

OpenLibrary open_first_time(const std::string& path) {
  std::string checksum = checksum_of_file(path);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
  if (!library) fail_to_load(path, dlerror());
  auto* version = symbol_in<const char*()>(library, "scoter_plugin_version");
  auto* entry = symbol_in<void(Plugin&)>(library, "scoter_plugin");
  if (version && entry && std::string_view(version()) == kVersion)
    return {entry, std::move(checksum)};
  if (auto* operators = symbol_in<decltype(scoter_operators)>(library, "scoter_operators"))
    return {[operators](Plugin& plugin) { operators(plugin.operators()); }};
  const std::string reason =
      version ? std::format("it was built for Scoter {}, and this is {}", version(), kVersion)
              : "it has no SCOTER_PLUGIN";
  dlclose(library);
  fail_to_load(path, reason);
}

}  // namespace

std::string full_path(const std::filesystem::path& file) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(file));
}

const OpenLibrary& open_library(const std::string& path) {
  auto& [mutex, by_path] = OpenLibraries::of_this_process();
  const std::scoped_lock lock(mutex);
  const auto known = by_path.find(path);
  return known == by_path.end() ? by_path.emplace(path, open_first_time(path)).first->second
                                : known->second;
}

std::string checksum_of_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) fail_to_load(path, "there is no such file");
  std::ifstream file(path, std::ios::binary);
  return digest_of(std::string(std::istreambuf_iterator<char>(file), {}));
}

std::string checksum_to_open(const std::string& path) {
  auto& [mutex, by_path] = OpenLibraries::of_this_process();
  const std::scoped_lock lock(mutex);
  const auto known = by_path.find(path);
  if (known != by_path.end()) return known->second.checksum;
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? checksum_of_file(path) : "";
}

}  // namespace scoter
