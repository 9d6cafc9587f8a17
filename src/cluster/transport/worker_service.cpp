#include "cluster/transport/worker_service.hpp"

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
#include "service/connections.hpp"
#include "service/listener.hpp"

namespace scoter {
namespace {

namespace flight = arrow::flight;
using flight::FlightMessageReader;
using flight::FlightMessageWriter;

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
std::optional<Bytes> next_message(FlightMessageReader& reader,
                                  size_t most_bytes = kMostRequestBytes) {
  auto message = receive(reader, most_bytes);
  if (message.status().IsInvalid()) throw duckdb::IOException(message.status().message());
  return std::move(message).ValueOr(std::nullopt);
}

class UploadedPages final : public PageStream {
 public:
  UploadedPages(FlightMessageReader& reader, uint64_t count) : reader_(reader), left_(count) {}

  std::optional<Bytes> next() override {
    if (left_ == 0) return std::nullopt;
    --left_;
    auto page = next_message(reader_, kMostPageBytes);
    if (!page) throw duckdb::IOException("the head's pages broke off");
    return page;
  }

 private:
  FlightMessageReader& reader_;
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

}  // namespace

class WorkerService::Flight final : public flight::FlightServerBase {
 public:
  Flight(Worker& worker, const Listening& listening, Log& log,
         std::function<void(uint64_t)> on_sent)
      : worker_(worker),
        on_sent_(std::move(on_sent)),
        address_(start(*this, listening, log, /*pause=*/{},
                       std::make_shared<TokenCheck>(listening.token, log))) {
    named_.set_value(address_);
  }

  const std::string& address() const { return address_; }

  arrow::Status DoExchange(const flight::ServerCallContext&,
                           std::unique_ptr<FlightMessageReader> reader,
                           std::unique_ptr<FlightMessageWriter> writer) override {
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
  arrow::Status answer(Decoder opening, FlightMessageReader& reader, FlightMessageWriter& writer) {
    if (const auto version = opening.read<std::string>(); version != wire_version()) {
      return arrow::Status::Invalid("refused a call from ", version, ", because this is ",
                                    wire_version());
    }
    switch (opening.read<Call>()) {
      case Call::greet:
        return send(writer, encode(instance_, *worker_.greet()));
      case Call::status:
        return send(writer, encode(worker_.status()));
      case Call::fetch: {
        const auto request = opening.read<PageRequest>();
        const auto pages = worker_.fetch(request, {});
        Compressor compressor(request.compression);
        while (auto page = next_with_patience(*pages)) {
          const Bytes message = compressor.pack(std::move(*page));
          const auto start = std::chrono::steady_clock::now();
          ARROW_RETURN_NOT_OK(send(writer, message));
          compressor.note_sent(message.view.size(), seconds_since(start));
          on_sent_(message.view.size());
        }
        return arrow::Status::OK();
      }
      case Call::lease:
        serve(*worker_.lease(opening.read<LeaseTerms>()), reader, writer);
        return arrow::Status::OK();
    }
    return arrow::Status::Invalid("refused an unknown call");
  }

  // Tasks run on a second thread, so that this one sees at once when the head hangs up.
  void serve(Lease& lease, FlightMessageReader& reader, FlightMessageWriter& writer) {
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
  Worker& worker_;
  std::function<void(uint64_t)> on_sent_;
  std::promise<std::string> named_;  // calls can come before the constructor ends
  std::shared_future<std::string> name_ = named_.get_future();
  std::string address_;
};

WorkerService::WorkerService(Worker& worker, const Listening& listening, Log& log,
                             std::function<void(uint64_t)> on_sent)
    : flight_(std::make_unique<Flight>(worker, listening, log, std::move(on_sent))) {}

WorkerService::~WorkerService() { stop(*flight_); }

const std::string& WorkerService::address() const { return flight_->address(); }

}  // namespace scoter
