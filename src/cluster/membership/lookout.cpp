#include "cluster/membership/lookout.hpp"

#include "cluster/transport/remote_worker.hpp"

namespace scoter {
namespace {

class Lookout {
 public:
  Lookout(const WorkerSpec& spec, const Cluster& cluster)
      : channel_(cluster.channel), needed_(cluster.capabilities), is_local_(cluster.is_local) {
    if (spec.kind == WorkerSpec::Kind::dns) {
      name_ = spec.addresses[0];
    } else {
      addresses_ = spec.addresses;
    }
    for (const Member& member : cluster.members) seen_.insert(member.worker);
  }

  std::vector<Member> look() {
    if (name_) follow_the_name(*name_);
    std::vector<Member> found;
    for (const Address& address : addresses_) {
      try {
        if (auto member = newcomer_at(address.text())) found.push_back(std::move(*member));
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it may answer next time
      }
    }
    return found;
  }

 private:
  void follow_the_name(const Address& name) {
    if (looking_up_ && !looking_up_->ends_by(LookUp::Clock::now())) return;
    try {
      if (const auto ended = std::exchange(looking_up_, look_up(name)))
        addresses_ = ended->await([] { return false; });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the last answer stands
    }
  }

  // The plan relies on what the first workers have, and on where they are.
  std::optional<Member> newcomer_at(const std::string& name) {
    if (is_local_ && !is_local(name)) return std::nullopt;
    const auto worker = RemoteWorkers::of_this_process().get(name, channel_);
    if (seen_.contains(worker)) return std::nullopt;
    const auto answer = worker->greet();
    if (answer.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return std::nullopt;
    const auto& [threads, capabilities] = *answer.get();
    seen_.insert(worker);
    if (!std::ranges::includes(capabilities.signatures, needed_->signatures) ||
        !std::ranges::includes(capabilities.extensions, needed_->extensions))
      return std::nullopt;
    return Member{name, worker, threads};
  }

  Channel channel_;
  std::shared_ptr<const Capabilities> needed_;
  bool is_local_;
  std::optional<Address> name_;
  std::unique_ptr<LookUp> looking_up_;
  std::vector<Address> addresses_;
  std::set<std::shared_ptr<Worker>> seen_;
};

}  // namespace

std::unique_ptr<LookUp> look_up(const Address& name) {
  return std::make_unique<LookUp>([name] {
    // A machine with addresses of both families would count twice.
    auto addresses = name.resolve();
    const auto is_v6 = [](const Address& address) { return address.text().starts_with('['); };
    if (!std::ranges::all_of(addresses, is_v6)) std::erase_if(addresses, is_v6);
    return addresses;
  });
}

std::function<std::vector<Member>()> look_out(const WorkerSpec& spec, const Cluster& cluster) {
  return [lookout = std::make_shared<Lookout>(spec, cluster)] { return lookout->look(); };
}

}  // namespace scoter
