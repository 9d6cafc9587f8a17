#include "cluster/transport/callee.hpp"

#include "base/version.hpp"
#include "cluster/transport/network.hpp"
#include "service/connections.hpp"
#include "service/listener.hpp"

namespace scoter {

Callee::Callee(Socket socket, std::shared_ptr<Host> host)
    : Link(std::move(socket), kHeartbeat), host_(std::move(host)) {}

void Callee::start() {
  host_->links.insert(std::static_pointer_cast<Callee>(shared_from_this()));
  watch();
  begin(host_->tls, std::nullopt);
}

void Callee::on_close(const std::string&) {
  leases_.clear();
  host_->links.erase(std::static_pointer_cast<Callee>(shared_from_this()));
}

// Whoever can send a plan can read files as the worker, so nothing is parsed before this.
std::string Callee::why_refused(std::string_view opening) {
  const std::string_view token = opening.substr(0, opening.find('\n'));
  if (!is_same_secret(token, host_->token)) {
    Error gone;
    host_->log.warn("wrong_token",
                    {{"peer", socket().remote_endpoint(gone).address().to_string()}});
    return "refused the token. Give the head and all workers the same SCOTER_TOKEN";
  }
  const std::string_view version = opening.substr(std::min(token.size() + 1, opening.size()));
  if (version == wire_version()) return {};
  return std::format("refused a call from {}, because it is {}", version, wire_version());
}

void Callee::on_message(Bytes message) {
  if (!is_trusted()) {
    const std::string refusal = why_refused(message.view);
    refusal.empty() ? trust() : close_once_sent();
    send({own_bytes(encode(refusal))});
    return;
  }
  Decoder in(std::move(message));
  const auto number = in.read<uint64_t>();
  try {
    std::visit([&]<class Own>(Own&& call) { serve(number, std::forward<Own>(call)); },
               in.read<Call>());
  } catch (const std::exception& error) {
    Failure failure = Failure::of(error);
    failure.is_refusal = leases_.erase(number) == 0;
    send(message_of(number, Answer(failure)));
  }
}

std::function<void(const Answer&)> Callee::answering(uint64_t number) {
  return [&network = host_->network, link = weak_from_this(), number](const Answer& answer) {
    network.post([link, message = message_of(number, answer)] {
      if (const auto own = link.lock()) own->send(message);
    });
  };
}

void Callee::serve(uint64_t number, const GreetCall&) {
  answering(number)(*host_->worker.greet().get());
}

void Callee::serve(uint64_t number, const StatusCall&) {
  answering(number)(host_->worker.status().get());
}

void Callee::serve(uint64_t number, const LookCall& call) {
  host_->worker.look_for(call.file, answering(number));
}

void Callee::serve(uint64_t number, const FetchCall& call) {
  const Compression when = call.request.compression;
  bool compresses = when == Compression::always;
  if (when == Compression::where_it_pays) {
    const std::scoped_lock lock(codec_->mutex);
    if (call.link_bytes > 0) codec_->compressor.note_sent(call.link_bytes, call.link_seconds);
    compresses = codec_->compressor.pays();
  }
  const auto finish = [on_sent = host_->on_sent, answer = answering(number), codec = codec_, when,
                       compresses](PageReply reply) {
    Compressor always(Compression::always);
    for (SentPage& page : reply.pages) {
      if (compresses) {
        const std::scoped_lock lock(codec->mutex);
        page.bytes = (when == Compression::always ? always : codec->compressor).pack(page.bytes);
      }
      on_sent(page.bytes.view.size());
    }
    answer(std::move(reply));
  };
  host_->worker.fetch(call.request, [pool = &host_->compressing, compresses, finish,
                                     answer = answering(number)](auto result) {
    auto* reply = std::get_if<PageReply>(&result);
    if (!reply) {
      answer(std::get<Failure>(result));
    } else if (compresses) {
      pool->run([finish, own = std::move(*reply)] { finish(own); });
    } else {
      finish(std::move(*reply));
    }
  });
}

void Callee::serve(uint64_t number, LeaseCall call) {
  if (call.terms) {
    auto lease = host_->worker.lease(*call.terms, [answer = answering(number)](LeaseEvent event) {
      answer(Answer(std::in_place_type<LeaseEvent>, std::move(event)));
    });
    leases_[number] = std::move(lease);
    allow_heartbeat(std::chrono::milliseconds(call.terms->heartbeat_milliseconds));
    watch();
  }
  if (const auto lease = leases_.find(number); lease != leases_.end())
    lease->second->send(std::move(call.instructions));
}

void Callee::serve(uint64_t number, const EndLeaseCall&) { leases_.erase(number); }

}  // namespace scoter
