#include "cluster/transport/caller.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/post.hpp>

#include "base/version.hpp"
#include "cluster/protocol/task_error.hpp"
#include "cluster/transport/compression.hpp"
#include "cluster/transport/network.hpp"
#include "service/connections.hpp"

namespace scoter {

Caller::Caller(const std::shared_ptr<Network>& network, const std::string& address,
               const Channel& channel, std::shared_ptr<Tls> tls)
    : Link(Socket(network->io()), channel.heartbeat_milliseconds > 0
                                      ? std::chrono::milliseconds(channel.heartbeat_milliseconds)
                                      : kHeartbeat),
      network_(network),
      address_(Address::parse(address).value_or(Address{address})),
      token_(channel.token),
      tls_name_(channel.tls_name.empty() ? address_.host : channel.tls_name),
      roots_(std::move(tls)) {}

// Nothing can cancel the resolving of a name, so it gets a thread that may be left behind.
void Caller::connect() try {
  watch();
  send({own_bytes(token_ + '\n' + wire_version())});
  Error is_a_name;
  boost::asio::ip::make_address(address_.host, is_a_name);
  if (!is_a_name) {
    connect_to({address_});
    return;
  }
  std::thread([network = network_, caller = std::weak_ptr(self()), address = address_] {
    std::vector<Address> numeric;
    std::string error;
    try {
      numeric = address.resolve();
    } catch (const std::exception& exception) {
      error = duckdb::ErrorData(exception).RawMessage();
    }
    const auto own = network.lock();
    if (!own) return;
    own->post([caller, numeric, error] {
      const auto link = caller.lock();
      if (link && !error.empty()) link->close(error);
      if (link && !link->is_closed()) link->connect_to(numeric);
    });
  }).detach();
} catch (const std::system_error& error) {
  close(error.what());
}

void Caller::connect_to(const std::vector<Address>& numeric) {
  std::vector<boost::asio::ip::tcp::endpoint> ends;
  for (const auto& [host, port] : numeric) {
    Error error;
    const auto own = boost::asio::ip::make_address(host, error);
    if (!error) ends.emplace_back(own, port);
  }
  boost::asio::async_connect(socket(), ends, [link = self()](const Error& error, const auto&) {
    if (error) link->close(error.message());
    if (!link->is_closed()) link->begin(link->roots_, link->tls_name_);
  });
}

void Caller::call(uint64_t number, std::vector<Bytes> message, OnAnswer on_answer) {
  if (failure_) {
    if (on_answer) on_answer(*failure_);
    return;
  }
  if (on_answer) waiting_[number] = std::move(on_answer);
  watch();
  if (is_trusted()) {
    send(message);
  } else {
    unsent_.push_back(std::move(message));
  }
}

void Caller::on_welcome(const std::string& refusal) {
  if (!refusal.empty()) {
    failure_ =
        Failure{packed(duckdb::IOException("Worker %s %s", address_.text(), refusal)), false, true};
    close({});
    return;
  }
  trust();
  for (const auto& message : std::exchange(unsent_, {})) send(message);
}

void Caller::on_message(Bytes message) {
  Decoder in(std::move(message));
  if (!is_trusted()) {
    on_welcome(in.read<std::string>());
    return;
  }
  const auto call = waiting_.find(in.read<uint64_t>());
  if (call == waiting_.end()) return;
  auto answer = in.read<Answer>();
  if (auto* reply = std::get_if<PageReply>(&answer)) {
    for (SentPage& page : reply->pages) page.bytes = unpack(std::move(page.bytes));
  }
  if (auto* failure = std::get_if<Failure>(&answer); failure && failure->is_unreachable) {
    is_stale = true;
    failure->error = packed(Unreachable("Can't reach worker %s: %s", address_.text(),
                                        duckdb::ErrorData(failure->error).RawMessage()));
  }
  if (std::holds_alternative<LeaseEvent>(answer)) {
    call->second(std::move(answer));
  } else {
    waiting_.extract(call).mapped()(std::move(answer));
  }
}

void Caller::on_close(const std::string& reason) {
  is_stale = true;
  if (!failure_) {
    failure_ = Failure::of(
        Unreachable("Can't reach worker %s. Check that it is running, and that SCOTER_TLS_CA is "
                    "set if and only if it has TLS: %s",
                    address_.text(), reason));
  }
  unsent_.clear();
  for (const auto& [number, on_answer] : std::exchange(waiting_, {})) on_answer(*failure_);
}

void Caller::on_transfer(uint64_t bytes, double seconds) {
  timed_seconds += seconds;
  timed_bytes += bytes;
}

}  // namespace scoter
