// The two ways to change a folder on disk, and how to clear up after either. The caller holds the
// lock of the folder's staging folder. Folders are canonical paths.
#pragma once

#include "scoter/duckdb.hpp"
#include "sources/files/commit/disk.hpp"
#include "sources/files/commit/record.hpp"

namespace scoter {

/// Builds the whole new folder beside the `old` one, with links to the files that stay, and swaps
/// the two by one rename. False, with nothing changed, where that isn't possible.
bool commit_by_swap(ClientContext& context, const std::string& folder, const disk::Tree& old,
                    const Record& change);

/// Moves one file after another. Only Scoter's readers know to wait meanwhile.
void commit_by_steps(ClientContext& context, const std::string& folder, const disk::Tree& old,
                     Record change);

/// Is there from the first change of a commit to its last.
inline std::string record_in(const std::string& folder) { return staging_in(folder) + "/record"; }

void store_record(const std::string& folder, const Record& record, bool flushes);

/// Whether the folder's record says that only some of its data files have changed.
bool is_torn(const std::string& folder);

/// Does what the folder's record asks for, if it has one, and removes it.
void remedy(const std::string& folder);

/// Where a swap builds the new folder, and where the old one lies afterwards.
inline std::string beside(const std::string& folder, const Record& record) {
  return staging_in(disk::parent_of(folder)) + "-" + record.id;
}

/// The folders of the arrivals that `old` lacks, outer ones first.
std::vector<std::string> missing_folders(const disk::Tree& old, const Record& change);

/// Whether one of the `old` folders has data below it, so that its permissions are the data's.
bool holds_data(const disk::Tree& old, const std::string& folder);

/// Makes one such folder below `root`, no more open than the old ones of `folder`.
class FolderMaker {
 public:
  FolderMaker(const std::string& folder, const disk::Tree& old);
  void make(const std::string& path) const;

 private:
  std::string model_;
};

}  // namespace scoter
