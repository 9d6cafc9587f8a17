#pragma once

#include "scoter/python.hpp"

namespace scoter {

/// Python code as a plan holds it.
struct Code {
  /// Throws if it is too large for a plan.
  static Code from(PythonCode given);

  std::string name;
  std::string pickled;
  std::string key;           // by which an interpreter knows that it has loaded this
  bool is_lossless = false;  // whether rows pass as with `arrow_lossless_conversion`
};

}  // namespace scoter
