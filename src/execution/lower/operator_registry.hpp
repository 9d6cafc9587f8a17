#pragma once

#include <filesystem>

#include "scoter/custom_operators.hpp"

namespace scoter {

/// The custom operators that a head or a worker can run.
class OperatorRegistry : public Operators {
 public:
  /// Registers those of a shared library that defines `scoter_operators`, once.
  void load(const std::filesystem::path& library);
  /// Throws if there is no such operator.
  const ProcessorFactory& find(const std::string& name) const;
  /// The absolute paths of the loaded libraries.
  const std::vector<std::string>& libraries() const { return libraries_; }

 private:
  std::vector<std::string> libraries_;
};

}  // namespace scoter
