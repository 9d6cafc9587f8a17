// What the head knows of the files of one scan of a lake. Of a large table it opens a sample, and
// takes the other files to have the schemas of their neighbours there. A task that finds another
// fails, and the head opens that task's files before its next attempt.
#pragma once

#include <shared_mutex>

#include "sources/files/read/file_table.hpp"
#include "sources/lakes/read/lake_listing.hpp"
#include "sources/lakes/read/resolver.hpp"

namespace scoter {

class LakeFiles final : public SplitDetails {
 public:
  LakeFiles(ClientContext& context, LakeListing listing)
      : context_(context), listing_(std::move(listing)) {}

  /// Gives the files that workers read, numbered anew. It asks the scan's own reader, because a
  /// DELETE learns from that which rows were deleted before.
  std::vector<Split> resolve(const duckdb::LogicalGet& get);

  /// After that, the other files that may have rows, and why.
  const std::map<size_t, std::string>& on_head() const { return listing_.on_head; }
  /// A scan of those.
  duckdb::unique_ptr<duckdb::LogicalGet> scan_on_head() const;

  /// While the query is planned.
  const Resolved& resolved(const Split& split) const { return resolved_[places_[split.index]]; }

  std::string of(const Split& split) const override;
  void make_sure(std::span<const Split> splits) override;

  /// Lets go of all that belongs to the lake's extension, which must happen within the transaction.
  void close();

 private:
  void resolve_files(const Resolver& resolver);
  void forget_inlined_if_empty(const duckdb::LogicalGet& get);

  ClientContext& context_;
  LakeListing listing_;
  std::vector<size_t> places_;  // of the files that workers read

  mutable std::mutex resolved_mutex_;
  std::vector<Resolved> resolved_;  // by place

  std::atomic<bool> is_closing_ = false;
  std::shared_mutex scan_mutex_;
  duckdb::unique_ptr<duckdb::LogicalGet> scan_;
  std::optional<Resolver> resolver_;  // of that, if any file is a guess
};

}  // namespace scoter
