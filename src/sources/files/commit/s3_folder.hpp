// S3 can't rename, and a copy is slow and visible. So staged files are copied into multipart
// uploads, which nobody sees and a cancel can drop. The commit completes those with new names,
// which can be undone, then marks its record `finish`, and only then touches old files.
#pragma once

#include "sources/files/commit/folder.hpp"
#include "sources/files/commit/s3_client.hpp"

namespace scoter {

/// How long a request of a write is retried. That outlasts the retries of a task, so a finished
/// write isn't thrown away for what its tasks would have survived.
constexpr std::chrono::seconds kPatience{15};
/// For the steps that can't be undone. Nothing is gained by giving them up.
constexpr S3Client::Manner kInsistent{.patience = 3 * kPatience, .retries_refusals = true};

/// Whether the keys may remove what they stage in the folder. Asks the store.
bool can_stage_in(ClientContext& context, const std::string& url);

std::unique_ptr<Folder> folder_in_s3(std::string url, std::string id);

/// For keys that can't stage. The head writes the files to its own disk, and uploads them. A
/// write that `only_adds` files needn't be able to list the old ones.
std::unique_ptr<Folder> folder_in_s3_by_upload(ClientContext& context, std::string url,
                                               const std::string& id, bool only_adds);

/// `url` itself and the folders around it, up to the bucket.
std::vector<std::string> folders_up_from(std::string url);

/// What a write does to a folder at present.
enum class Activity : uint8_t { none, staging, committing };

/// Finishes or undoes a write whose head is dead, and tells of one that lives.
Activity settle(const S3Client& client, const std::string& folder);

/// Waits until none of the folders is being written.
void wait_for_writers(ClientContext& context, const S3Client& client,
                      const std::vector<std::string>& folders);

/// Removes what an attempt has staged in S3, if it can.
void discard_staged_objects(ClientContext& context, const std::string& prefix);

}  // namespace scoter
