#include "cluster/head/leases.hpp"

namespace scoter {

Leases::Leases(const Cluster& cluster, const std::string& query, Listener listener)
    : terms_{query,
             {},
             cluster.share,
             cluster.libraries,
             cluster.channel.tls_name,
             cluster.channel.heartbeat_milliseconds},
      listener_(std::move(listener)) {
  peers_.reserve(cluster.members.size());
  for (const Member& member : cluster.members) add(member);
}

std::optional<size_t> Leases::find(const std::string& name) const {
  const auto found = std::ranges::find_if(
      peers_, [&](const Peer& peer) { return !peer.is_closed && peer.member.name == name; });
  return found == peers_.end() ? std::nullopt : std::optional<size_t>(found - peers_.begin());
}

void Leases::run(size_t worker, const Define& stage, TaskOrder order) {
  if (std::exchange(defined_[stage.stage][worker], stage.order.owner) != stage.order.owner)
    send(worker, stage);
  send(worker, std::move(order));
}

void Leases::send(size_t worker, Instruction instruction) {
  send_later(worker, std::move(instruction));
  due_.insert(worker);
}

void Leases::send_later(size_t worker, Instruction instruction) {
  if (!peers_[worker].is_closed) peers_[worker].unsent.push_back(std::move(instruction));
}

void Leases::forget(size_t stage) {
  const auto workers = std::exchange(defined_[stage], {});
  for (const size_t worker : std::views::keys(workers)) send_later(worker, Forget{stage});
}

void Leases::flush() {
  for (const size_t worker : std::exchange(due_, {})) {
    auto& [member, lease, unsent, is_closed] = peers_[worker];
    if (unsent.empty()) continue;
    if (!lease) {
      terms_.worker = member.name;
      lease = member.worker->lease(terms_, listener_(worker));
    }
    lease->send(std::exchange(unsent, {}));
  }
}

void Leases::flush_all() {
  for (size_t worker = 0; worker < peers_.size(); ++worker) {
    if (!peers_[worker].unsent.empty()) due_.insert(worker);
  }
  flush();
}

void Leases::close(size_t worker) {
  peers_[worker].is_closed = true;
  peers_[worker].unsent.clear();
  peers_[worker].lease.reset();
}

}  // namespace scoter
