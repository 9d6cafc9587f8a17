#include "execution/lower/operator_registry.hpp"

#include <dlfcn.h>

namespace scoter {

void Operators::add(const std::string& name, ProcessorFactory factory) {
  if (!factory) throw duckdb::InvalidInputException("The operator '%s' has no factory", name);
  if (!factories_.emplace(name, std::move(factory)).second) {
    throw duckdb::InvalidInputException("There is already an operator '%s'", name);
  }
}

void OperatorRegistry::load(const std::filesystem::path& library) {
  const std::string path = std::filesystem::weakly_canonical(std::filesystem::absolute(library));
  if (std::ranges::count(libraries_, path) > 0) return;
  // Never closed: plans and running tasks hold its code.
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = handle ? dlsym(handle, "scoter_operators") : nullptr;
  if (!entry) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread
    throw duckdb::IOException("Can't load operators from \"%s\": %s", path, dlerror());
  }
  OperatorRegistry more = *this;
  reinterpret_cast<decltype(&scoter_operators)>(entry)(more);
  more.libraries_.push_back(path);
  *this = std::move(more);
}

const ProcessorFactory& OperatorRegistry::find(const std::string& name) const {
  const auto found = factories_.find(name);
  if (found == factories_.end()) {
    throw duckdb::IOException(
        "The operator '%s' isn't registered. Load its library with Session::load_operators, and "
        "with `scoter worker --operators`",
        name);
  }
  return found->second;
}

}  // namespace scoter
