#pragma once

#include "cluster/transport/link.hpp"
#include "service/address.hpp"

namespace scoter {

class Network;

/// The calling end of a link to a worker. Once it has failed, all of its calls do.
class Caller final : public Link {
 public:
  using OnAnswer = std::function<void(Answer)>;

  Caller(const std::shared_ptr<Network>& network, const std::string& address,
         const Channel& channel, std::shared_ptr<Tls> tls);

  void connect();
  /// Without `on_answer`, the message belongs to a call that has begun before.
  void call(uint64_t number, std::vector<Bytes> message, OnAnswer on_answer);
  /// Takes no more answers to this call.
  void forget(uint64_t number) { waiting_.erase(number); }

  // Any thread may use these.
  std::atomic<uint64_t> calls = 0;
  std::atomic<bool> is_stale = false;  // so a new link may do better
  std::atomic<uint64_t> timed_bytes = 0;
  std::atomic<double> timed_seconds = 0;

 private:
  void connect_to(const std::vector<Address>& numeric);
  void on_message(Bytes message) override;
  void on_welcome(const std::string& refusal);
  void on_close(const std::string& reason) override;
  bool is_in_use() const override { return !waiting_.empty(); }
  void on_transfer(uint64_t bytes, double seconds) override;
  std::shared_ptr<Caller> self() { return std::static_pointer_cast<Caller>(shared_from_this()); }

  std::weak_ptr<Network> network_;
  Address address_;
  std::string token_;
  std::string tls_name_;
  std::shared_ptr<Tls> roots_;
  std::vector<std::vector<Bytes>> unsent_;  // until the worker has taken the token
  std::map<uint64_t, OnAnswer> waiting_;
  std::optional<Failure> failure_;
};

}  // namespace scoter
