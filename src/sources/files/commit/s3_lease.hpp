#pragma once

#include "sources/files/commit/record.hpp"
#include "sources/files/commit/s3_client.hpp"

namespace scoter {

/// Sole use of a folder in S3. Its record is its lock too: whoever stored it last holds the folder,
/// and stores it again every few seconds. Each store is conditional on the one before.
class S3Lease {
 public:
  struct Found {
    Record record;
    std::string tag;
    bool is_abandoned = false;
  };

  static std::string record_in(const std::string& folder) { return staging_in(folder) + "/record"; }

  /// Nothing if the folder has no record, or if the keys may not read it.
  static std::optional<Found> look(const S3Client& client, const std::string& folder);

  /// Stores `record` where there is none, or else in place of the one with this `tag`. Null if
  /// another was quicker.
  static std::unique_ptr<S3Lease> try_take(const S3Client& client, std::string folder,
                                           Record record, std::string tag = {});

  /// Throws if the lease has been lost.
  void store(const S3Client& client, Record record);
  /// Throws likewise, and asks the store only if the lease may have run out.
  void require_held(const S3Client& client);

  void release(const S3Client& client);

  /// Only try_take makes one that is held.
  S3Lease(S3Client client, std::string folder, Record record, std::string tag);

 private:
  bool put(const S3Client& client);
  void keep(const S3Client& client);
  void renew_until(const std::stop_token& stop);

  mutable std::mutex mutex_;
  S3Client renewer_;
  std::string folder_;
  Record record_;
  std::string tag_;
  std::chrono::steady_clock::time_point renewed_;
  std::jthread renewing_;
};

}  // namespace scoter
