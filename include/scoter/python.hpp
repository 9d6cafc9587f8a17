// What the Python package needs to run its users' code. Python processes beside each head and
// worker do that, and only the package's own code can read or make a PythonCode.
#pragma once

#include <filesystem>

#include "scoter/plan.hpp"

namespace scoter {

/// A function or a class, with the way to call it.
struct PythonCode {
  std::string name;
  std::string pickled;
};

/// A function for SQL.
struct PythonFunction {
  PythonCode code;
  std::vector<std::string> parameters;  // types as SQL writes them, or ANY
  bool takes_more = false;              // arguments of any type, after those
  std::string result;
  bool is_vectorized = false;  // or else it gets one row at a time
  bool takes_nulls = false;    // or else a NULL argument gives NULL without a call
  bool has_side_effects = false;
};

/// Lets this process, and the local workers that it starts from now on, run such code with this
/// Python.
void use_python(const std::filesystem::path& program);

/// Whether the node's own operator runs such code.
bool calls_python(const Node& node);

}  // namespace scoter
