// A source's table that several workers read, each a range of its pages.
#pragma once

#include "sources/databases/read/remote.hpp"

namespace scoter {

struct PostgresView;

/// The rows of a statement over one table that has pages.
class SplitTable final : public Table {
 public:
  /// Its tasks can be encoded only with a view.
  explicit SplitTable(std::shared_ptr<const Remote> remote,
                      std::shared_ptr<const PostgresView> view = nullptr)
      : remote_(std::move(remote)), view_(std::move(view)) {}

  const std::shared_ptr<const Remote>& remote() const { return remote_; }
  /// The statement for the range of one task.
  std::shared_ptr<const Remote> range(size_t task, size_t tasks) const;

  std::string describe() const override { return remote_->describe() + ", in ranges of pages"; }
  std::string details() const override { return remote_->details(); }
  std::vector<std::string> column_names() const override { return remote_->column_names(); }
  Types types() const override { return remote_->types(); }
  uint64_t bytes() const override { return splittable_bytes(*remote_->select().table); }
  bool is_filtered() const override { return remote_->is_filtered(); }
  std::optional<size_t> most_splits() const override;
  std::string format() const override { return kSourceFormat; }
  std::string identity() const override { return remote_->identity(); }
  std::string encode_shared() const override { return {}; }
  std::string encode_split(size_t task, size_t tasks) const override;
  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override;

 private:
  Plan simpler_for_workers() const;

  std::shared_ptr<const Remote> remote_;
  std::shared_ptr<const PostgresView> view_;
};

/// The TableDecoder of such a table.
std::shared_ptr<const Table> decode_source_split(std::string_view shared, std::string_view split);

}  // namespace scoter
