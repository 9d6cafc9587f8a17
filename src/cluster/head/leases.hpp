#pragma once

#include "cluster/protocol/cluster.hpp"

namespace scoter {

/// A query's workers, by their numbers in its schedule. Each gets what has piled up for it as one
/// message, and has no lease before its first.
class Leases {
 public:
  using Listener = std::function<Worker::OnEvent(size_t worker)>;

  Leases(const Cluster& cluster, const std::string& query, Listener listener);

  void add(Member member) { peers_.push_back({std::move(member)}); }
  size_t count() const { return peers_.size(); }
  const Member& operator[](size_t worker) const { return peers_[worker].member; }
  bool has_lease(size_t worker) const { return peers_[worker].lease != nullptr; }
  /// Not one that is closed.
  std::optional<size_t> find(const std::string& name) const;

  /// The stage goes first, unless the worker has it in this form.
  void run(size_t worker, const Define& stage, TaskOrder order);
  void send(size_t worker, Instruction instruction);
  /// For what isn't worth a message of its own at once.
  void send_later(size_t worker, Instruction instruction);
  void forget(size_t stage);

  void flush();
  void flush_all();
  void close(size_t worker);

 private:
  struct Peer {
    Member member;
    std::unique_ptr<Lease> lease;
    std::vector<Instruction> unsent;
    bool is_closed = false;
  };

  LeaseTerms terms_;
  Listener listener_;
  std::vector<Peer> peers_;
  std::set<size_t> due_;
  std::map<size_t, std::map<size_t, std::shared_ptr<const void>>> defined_;  // by stage and worker
};

}  // namespace scoter
