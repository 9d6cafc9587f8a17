#pragma once

#include "base/elastic_pool.hpp"
#include "cluster/transport/compression.hpp"
#include "cluster/transport/link.hpp"
#include "service/log.hpp"

namespace scoter {

class Network;

/// A worker's end of a link. Its leases end with it.
class Callee final : public Link {
 public:
  /// What all links of a worker share.
  struct Host {
    Network& network;
    Worker& worker;
    Log& log;
    std::string token;
    std::shared_ptr<Tls> tls;
    std::function<void(uint64_t)> on_sent;  // takes the bytes of the pages that leave
    std::set<std::shared_ptr<Callee>> links;
    ElasticPool compressing{nullptr};
  };

  Callee(Socket socket, std::shared_ptr<Host> host);

  void start();

 private:
  struct Codec {
    std::mutex mutex;
    Compressor compressor{Compression::where_it_pays};
  };

  void on_message(Bytes message) override;
  void on_close(const std::string& reason) override;
  bool is_in_use() const override { return !leases_.empty(); }

  std::string why_refused(std::string_view opening);
  /// Any thread may call what this gives.
  std::function<void(const Answer&)> answering(uint64_t number);
  void serve(uint64_t number, const GreetCall& call);
  void serve(uint64_t number, const StatusCall& call);
  void serve(uint64_t number, const LookCall& call);
  void serve(uint64_t number, const FetchCall& call);
  void serve(uint64_t number, LeaseCall call);
  void serve(uint64_t number, const EndLeaseCall& call);

  std::shared_ptr<Host> host_;
  std::map<uint64_t, std::unique_ptr<Lease>> leases_;
  std::shared_ptr<Codec> codec_ = std::make_shared<Codec>();
};

}  // namespace scoter
