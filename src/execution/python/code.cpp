#include "execution/python/code.hpp"

#include "base/random_name.hpp"

namespace scoter {

Code Code::from(PythonCode given) {
  constexpr size_t kMostMebibytes = 64;  // each task decodes it
  if (given.pickled.size() > kMostMebibytes << 20U) {
    throw duckdb::InvalidInputException(
        "With all that it refers to, '%s' takes %d MiB, and the limit is %d. Let it load large "
        "objects from a file",
        given.name, given.pickled.size() >> 20U, kMostMebibytes);
  }
  return {std::move(given.name), std::move(given.pickled), random_name()};
}

}  // namespace scoter
