// S3's operations on objects, over the client's requests.
#pragma once

#include "sources/files/commit/s3_client.hpp"

namespace scoter::s3 {

struct Object {
  uint64_t bytes = 0;
  std::string tag;

  bool operator==(const Object&) const = default;
};

using Objects = std::map<std::string, Object>;

/// The objects whose URLs start with `prefix`, by the rest of them. Nothing if the keys may not
/// list. One that `is_shallow` leaves out those with another slash.
std::optional<Objects> try_list(const S3Client& client, const std::string& prefix,
                                bool is_shallow = false);
Objects list(const S3Client& client, const std::string& prefix);

/// All lie in one bucket. They need not exist.
void remove(const S3Client& client, const std::vector<std::string>& urls);
void remove_below(const S3Client& client, const std::string& prefix);

/// An object that nobody sees until it is completed, which takes one short request.
struct Upload {
  std::string url;
  std::string id;
  std::vector<std::string> parts;  // their tags

  static Upload start(const S3Client& client, std::string url);
  /// Takes the bytes of another object, without their leaving the store.
  void copy_from(const S3Client& client, const std::string& source, uint64_t bytes);
  void read_from(const S3Client& client, duckdb::FileHandle& file);
  /// False if the store doesn't know it: an earlier request has completed it, or it has expired.
  bool complete(const S3Client& client) const;
  /// Does nothing if the keys may not.
  void abort(const S3Client& client) const;
};

}  // namespace scoter::s3
