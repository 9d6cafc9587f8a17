#pragma once

#include "cluster/head/coordinator.hpp"

namespace scoter {

/// The output of a query's last stage, which stays on its workers. The query's coordinator rests
/// meanwhile, and is woken to make lost partitions again. Any thread may use it.
class Persisted : public std::enable_shared_from_this<Persisted> {
 public:
  struct Layout {
    Types types;
    std::vector<Distribution::Holder> hash_keys;
    bool is_sorted = false;
    bool is_pinned = false;  // whether a user has asked for that many partitions
    std::string workers;     // as `scoter_workers` named them
  };
  using Connect = std::function<Cluster(ClientContext&)>;

  /// Before the query runs.
  Persisted(std::shared_ptr<Coordinator> coordinator, Layout layout, Connect connect);
  /// After it has ended without an error.
  void note_made();

  const Layout& layout() const { return layout_; }
  const std::string& query() const { return coordinator_->query(); }
  size_t partitions() const { return shape_.tasks; }
  Size size() const { return size_; }
  /// Whether each read gives the rows in one order, or else fails.
  bool keeps_order() const { return !can_be_made_again() || shape_.repeats == Repeats::order; }

  /// The pages are freed when the last of these goes. After that, they count as lost.
  std::shared_ptr<void> hold();

  bool is_whole() const;
  /// Makes what is lost, for someone who holds it. It throws if the rows would differ.
  void make_whole(ClientContext& reader, const std::function<bool()>& is_stopped);
  /// Where these partitions lay when all were last there.
  Directory directory(IndexRange partitions) const;

  /// Brings all of one partition to the head, whichever workers are lost meanwhile.
  std::unique_ptr<PageStream> read(size_t partition, ClientContext& reader);

 private:
  bool can_be_made_again() const {
    return shape_.repeats != Repeats::nothing && !shape_.retries_together;
  }
  bool is_held() const;
  void free_unless_held();
  void note_directory();

  const std::shared_ptr<Coordinator> coordinator_;
  const Layout layout_;
  const Connect connect_;
  size_t stage_;
  StageShape shape_;
  Size size_;

  std::timed_mutex waking_;  // held while the coordinator is awake
  mutable std::mutex mutex_;
  std::weak_ptr<void> holders_;
  Directory directory_;
  bool is_current_ = false;  // the directory
};

}  // namespace scoter
