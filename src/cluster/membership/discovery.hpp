// From the value of `scoter_workers` to workers that have answered.
#pragma once

#include "base/background_call.hpp"
#include "cluster/protocol/cluster.hpp"
#include "plugins/registry.hpp"
#include "service/address.hpp"

namespace scoter {

struct WorkerSpec {
  enum class Kind : uint8_t { none, local, in_process, list, dns };

  Kind kind = Kind::none;
  size_t count = 0;
  std::vector<Address> addresses;  // for `dns`, the one name
  size_t threads = 1;              // of an in-process engine
  int64_t heartbeat_milliseconds = 0;

  /// Throws an error that shows the accepted forms.
  static WorkerSpec parse(const std::string& text);
};

/// A worker that says that it can't read the file, if there is one.
std::optional<std::string> worker_without(const LocalFile& file, const Cluster& cluster);

class Discovery {
 public:
  /// For listed workers, in place of SCOTER_TOKEN.
  void use_token(std::string token);

  /// Starts local workers and resolves names, but calls nobody.
  std::vector<Member> find(const WorkerSpec& spec, const Registry& registry, ClientContext& head);

  /// Greets those workers that are new, and leaves out those that don't answer. So it does
  /// with one that refuses the token or has another version. Throws if none is left.
  Cluster connect(const WorkerSpec& spec, const Registry& registry, ClientContext& head);

 private:
  Channel channel_for(const WorkerSpec& spec);
  std::vector<std::shared_ptr<const Greeting>> keep_those_that_answer(std::vector<Member>& members,
                                                                      ClientContext& head);

  std::mutex mutex_;
  std::optional<std::string> token_;
  // The last query's, which the next one most likely has too.
  std::vector<std::shared_ptr<const Greeting>> greeted_;
  std::shared_ptr<const Capabilities> capabilities_;
  std::set<std::string> silent_;  // those that didn't answer the last time
};

}  // namespace scoter
