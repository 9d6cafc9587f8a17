// A server gives each connection a file system that refuses some paths. Workers don't go through
// it.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

class GuardedFiles {
 public:
  virtual ~GuardedFiles() = default;
  /// Throws unless the connection may do that.
  virtual void require_read(const std::string& path) const = 0;
  virtual void require_write(const std::string& path) const = 0;

  /// Null if the connection has no such limits.
  static const GuardedFiles* of(ClientContext& context) {
    return dynamic_cast<const GuardedFiles*>(&duckdb::FileSystem::GetFileSystem(context));
  }
};

}  // namespace scoter
