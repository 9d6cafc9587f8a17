// Answers the calls of protocol.hpp from an Engine.
#include <arrow/flight/server.h>
#include <arrow/flight/server_middleware.h>

#include <future>

#include "base/archive.hpp"
#include "base/clock.hpp"
#include "base/random_name.hpp"
#include "base/version.hpp"
#include "cluster/protocol/task_error.hpp"
#include "cluster/transport/compression.hpp"
#include "cluster/transport/messages.hpp"
#include "cluster/transport/remote_worker.hpp"
#include "cluster/worker/engine.hpp"
#include "scoter/worker.hpp"
#include "service/address.hpp"
#include "service/connections.hpp"
#include "service/listener.hpp"
#include "service/recursion.hpp"

namespace scoter {
namespace {

namespace flight = arrow::flight;
using Reader = flight::FlightMessageReader;
using Writer = flight::FlightMessageWriter;

// Whoever can send a plan can read files as the worker, so this runs before any message is read.
class TokenCheck final : public flight::ServerMiddlewareFactory {
 public:
  TokenCheck(const std::string& token, Log& log) : expected_(bearer(token)), log_(log) {}

  arrow::Status StartCall(const flight::CallInfo&, const flight::ServerCallContext& call,
                          std::shared_ptr<flight::ServerMiddleware>*) override {
    const auto header = call.incoming_headers().find("authorization");
    if (header != call.incoming_headers().end() && is_same_secret(header->second, expected_))
      return arrow::Status::OK();
    log_.warn("wrong_token", {{"peer", call.peer()}});
    return flight::MakeFlightError(flight::FlightStatusCode::Unauthenticated, "wrong token");
  }

 private:
  std::string expected_;
  Log& log_;
};

// Nothing once the caller has hung up.
std::optional<Bytes> next_message(Reader& reader, size_t most_bytes = kMostRequestBytes) {
  auto message = receive(reader, most_bytes);
  if (message.status().IsInvalid()) throw duckdb::IOException(message.status().message());
  return std::move(message).ValueOr(std::nullopt);
}

class UploadedPages final : public PageStream {
 public:
  UploadedPages(Reader& reader, uint64_t count) : reader_(reader), left_(count) {}

  std::optional<Bytes> next() override {
    if (left_ == 0) return std::nullopt;
    --left_;
    auto page = next_message(reader_, kMostPageBytes);
    if (!page) throw duckdb::IOException("the head's pages broke off");
    return page;
  }

 private:
  Reader& reader_;
  uint64_t left_;
};

// A spilled page needs memory, which another query's tasks may hold until they fail or end. DuckDB
// tells nobody when it is free again.
std::optional<Bytes> next_with_patience(PageStream& pages) {
  constexpr std::chrono::milliseconds kPause{50};
  constexpr int kMostTries = 100;
  for (int tries = 1;; ++tries) {
    try {
      return pages.next();
    } catch (const std::exception& error) {
      if (tries == kMostTries || fault_of(duckdb::ErrorData(error)) != Fault::memory) throw;
    }
    std::this_thread::sleep_for(kPause);
  }
}

// A worker with TLS calls the others with it too.
Channel channel_to_peers(const Listening& listening) {
  if (listening.tls_key.empty()) return {listening.token};
  auto roots = configured_tls_roots();
  if (!roots)
    throw duckdb::InvalidInputException(
        "A worker with TLS needs SCOTER_TLS_CA, to check the certificates of other workers");
  return {listening.token, std::move(roots)};
}

}  // namespace

class WorkerServer::Service final : public flight::FlightServerBase {
 public:
  explicit Service(const WorkerOptions& options)
      : channel_(channel_to_peers(options.listening)),
        engine_(options, {},
                [this](const std::string& peer, const LeaseTerms& terms) {
                  return peers_.get(peer, {channel_.token, channel_.tls_roots, terms.tls_name,
                                           terms.heartbeat_milliseconds});
                }),
        monitor_(
            options.listening, engine_.log(), [this] { return !engine_.is_draining(); },
            [this] { return engine_.metrics(); }),
        address_(start(*this, options.listening, engine_.log(), /*pause=*/{},
                       std::make_shared<TokenCheck>(options.listening.token, engine_.log()))) {
    named_.set_value(address_);
  }

  const std::string& address() const { return address_; }
  Engine& engine() { return engine_; }

  arrow::Status DoExchange(const flight::ServerCallContext&, std::unique_ptr<Reader> reader,
                           std::unique_ptr<Writer> writer) override {
    try {
      const auto opening = next_message(*reader);
      return opening ? answer(Decoder(opening->view), *reader, *writer) : arrow::Status::OK();
    } catch (const Unreachable& error) {
      return flight::MakeFlightError(flight::FlightStatusCode::Unavailable,
                                     duckdb::ErrorData(error).RawMessage());
    } catch (const std::exception& exception) {
      const duckdb::ErrorData error(exception);
      return flight::MakeFlightError(flight::FlightStatusCode::Failed, error.RawMessage(),
                                     pack_error(error, name_.get()));
    }
  }

 private:
  arrow::Status answer(Decoder opening, Reader& reader, Writer& writer) {
    if (const auto version = opening.read<std::string>(); version != wire_version()) {
      return arrow::Status::Invalid("refused a call from ", version, ", because this is ",
                                    wire_version());
    }
    switch (opening.read<Call>()) {
      case Call::greet:
        return send(writer, encode(instance_, *engine_.greet()));
      case Call::status:
        return send(writer, encode(engine_.status()));
      case Call::fetch: {
        const auto request = opening.read<PageRequest>();
        const auto pages = engine_.fetch(request, {});
        Compressor compressor(request.compression);
        while (auto page = next_with_patience(*pages)) {
          const Bytes message = compressor.pack(std::move(*page));
          const auto start = std::chrono::steady_clock::now();
          ARROW_RETURN_NOT_OK(send(writer, message));
          compressor.note_sent(message.view.size(), seconds_since(start));
          engine_.note_sent(message.view.size());
        }
        return arrow::Status::OK();
      }
      case Call::lease:
        serve(*engine_.lease(opening.read<LeaseTerms>()), reader, writer);
        return arrow::Status::OK();
    }
    return arrow::Status::Invalid("refused an unknown call");
  }

  // Tasks run on a second thread, so that this one sees at once when the head hangs up.
  void serve(Lease& lease, Reader& reader, Writer& writer) {
    std::jthread task;
    const std::unique_ptr<Lease, void (*)(Lease*)> cancel_at_the_end(
        &lease, [](Lease* own) { own->cancel(); });
    while (const auto message = next_message(reader)) {
      if (task.joinable()) task.join();
      Decoder in(message->view);
      const auto request = in.read<Request>();
      if (request == Request::store) {
        const auto key = in.read<PartitionKey>();
        const auto count = in.read<uint64_t>();
        UploadedPages pages(reader, count);
        lease.store(key, count, pages);
        std::ignore = send(writer, encode(count));
      } else if (request == Request::release) {
        lease.release(in.read<std::vector<AttemptId>>());
      } else {
        task = std::jthread([&, order = in.read<TaskOrder>()] {
          const auto report = lease.run(order, [&](double done) {
            std::ignore = send(writer, encode(Reply::progress, done));
          });
          std::ignore = send(writer, encode(Reply::report, instance_, report));
        });
      }
    }
  }

  const std::string instance_ = random_name();
  const Channel channel_;
  RemoteWorkers peers_;
  Engine engine_;
  Monitor monitor_;
  std::promise<std::string> named_;  // calls can come before the constructor ends
  std::shared_future<std::string> name_ = named_.get_future();
  std::string address_;
};

WorkerServer::WorkerServer(const WorkerOptions& options) {
  WorkerOptions own = options;
  own.listening = secured(options.listening, kClusterToken);
  limit_recursion_in_process();
  service_ = std::make_unique<Service>(own);
}

WorkerServer::~WorkerServer() { stop(*service_); }

std::string WorkerServer::address() const { return service_->address(); }

void WorkerServer::drain() { service_->engine().drain(); }

bool WorkerServer::is_idle() const { return service_->engine().status().queries == 0; }

}  // namespace scoter
