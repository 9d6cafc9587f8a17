#include "cluster/transport/remote_worker.hpp"

#include <absl/log/globals.h>
#include <arrow/flight/client.h>
#include <grpc/grpc.h>

#include "base/archive.hpp"
#include "base/background_call.hpp"
#include "base/version.hpp"
#include "cluster/protocol/task_error.hpp"
#include "cluster/transport/compression.hpp"
#include "cluster/transport/messages.hpp"
#include "service/connections.hpp"

namespace scoter {
namespace {

namespace flight = arrow::flight;

// One gRPC connection, shared by all calls to a worker.
struct Link {
  Link(std::string own_address, const Channel& channel)
      : address(std::move(own_address)),
        authorization(bearer(channel.token)),
        heartbeat(channel.heartbeat_milliseconds > 0
                      ? std::chrono::milliseconds(channel.heartbeat_milliseconds)
                      : kHeartbeat) {
    // Never undone: gRPC would shut down with its last connection, on a detached thread that races
    // with the next connection and with the end of the process.
    static std::once_flag initialized;
    std::call_once(initialized, grpc_init);
    // gRPC would report every worker that stops.
    if (absl::MinLogLevel() == absl::LogSeverityAtLeast::kInfo &&
        !std::getenv("GRPC_VERBOSITY"))  // NOLINT(concurrency-mt-unsafe)
      absl::SetMinLogLevel(absl::LogSeverityAtLeast::kWarning);
    auto options = flight::FlightClientOptions::Defaults();
    for (auto& [name, value] : connection_options(heartbeat))
      options.generic_options.emplace_back(name, value);
    options.generic_options.emplace_back("grpc.enable_http_proxy", 0);
    options.tls_root_certs = channel.tls_roots.value_or("");
    if (channel.tls_roots) options.override_hostname = channel.tls_name;
    const char* scheme = channel.tls_roots ? "grpc+tls://" : "grpc+tcp://";
    client = take(
        flight::FlightClient::Connect(take(flight::Location::Parse(scheme + address)), options));
  }

  [[noreturn]] void fail(const arrow::Status& status) {
    const auto detail = flight::FlightStatusDetail::UnwrapStatus(status);
    const auto& message = status.message();
    const auto reason = message.substr(0, message.find(". gRPC client debug context"));
    if (detail && detail->extra_info().starts_with('{')) throw_packed(detail->extra_info());
    stale = true;
    if (detail && detail->code() == flight::FlightStatusCode::Unauthenticated) {
      throw duckdb::IOException(
          "Worker %s refused the token. Give the head and all workers the same SCOTER_TOKEN",
          address);
    }
    if (status.IsInvalid()) throw duckdb::IOException("Worker %s: %s", address, reason);
    throw Unreachable(
        std::format("Can't reach worker {}. Check that it is running, and that SCOTER_TLS_CA is "
                    "set if and only if it has TLS: {}",
                    address, reason));
  }

  template <class T>
  T take(arrow::Result<T> result) {
    if (!result.ok()) fail(result.status());
    return std::move(result).ValueUnsafe();
  }

  std::string address;
  std::string authorization;
  std::chrono::milliseconds heartbeat;
  std::unique_ptr<flight::FlightClient> client;
  std::atomic<bool> stale = false;
};

// gRPC can't cancel a call that is still connecting, or whose bytes a frozen peer doesn't take.
template <class Step>
auto until_stopped(const std::stop_token& stop, Step step) {
  return BackgroundCall(std::move(step), stop.stop_possible()).await([&] {
    return stop.stop_requested();
  });
}

struct OpenCall {
  OpenCall(std::shared_ptr<Link> own_link, Call call) : link(std::move(own_link)) {
    flight::FlightCallOptions options;
    options.headers.emplace_back("authorization", link->authorization);
    if (call == Call::greet || call == Call::status) options.timeout = link->heartbeat;
    exchange =
        link->take(link->client->DoExchange(options, flight::FlightDescriptor::Command("scoter")));
  }
  OpenCall(const OpenCall&) = delete;
  OpenCall& operator=(const OpenCall&) = delete;
  ~OpenCall() {
    exchange.reader->Cancel();
    std::ignore = exchange.writer->Close();
  }

  std::shared_ptr<Link> link;
  flight::FlightClient::DoExchangeResult exchange;
};

// Each of its waits ends with an interrupt once `stop` is requested.
class Stream {
 public:
  template <class... Arguments>
  Stream(const std::shared_ptr<Link>& link, const std::stop_token& stop, Call call,
         const Arguments&... arguments)
      : stop_(stop),
        call_(until_stopped(stop,
                            [link, call, opening = encode(wire_version(), call, arguments...)] {
                              auto opened = std::make_shared<OpenCall>(link, call);
                              // What follows on the stream tells why this failed.
                              std::ignore = send(*opened->exchange.writer, opening);
                              return opened;
                            })),
        cancel_(stop, [this] { call_->exchange.reader->Cancel(); }) {}

  void write(std::string message) {
    if (stop_.stop_requested()) throw duckdb::InterruptException();
    const auto sent = until_stopped(stop_, [call = call_, bytes = std::move(message)]() mutable {
      return send(*call->exchange.writer, std::move(bytes));
    });
    if (!sent.ok()) fail(sent);
  }

  Bytes read() {
    auto message = receive(*call_->exchange.reader, kMostPageBytes).ValueOr(std::nullopt);
    if (!message) fail(arrow::Status::IOError("it ended the call early"));
    return std::move(*message);
  }

 private:
  // Closing gives the worker's own account of what went wrong.
  [[noreturn]] void fail(const arrow::Status& seen) {
    if (stop_.stop_requested()) throw duckdb::InterruptException();
    const auto told = call_->exchange.writer->Close();
    call_->link->fail(told.ok() ? seen : told);
  }

  std::stop_token stop_;
  std::shared_ptr<OpenCall> call_;
  std::stop_callback<std::function<void()>> cancel_;
};

class RemotePages final : public PageStream {
 public:
  RemotePages(const std::shared_ptr<Link>& link, const PageRequest& request,
              const std::stop_token& stop)
      : stream_(link, stop, Call::fetch, request) {
    for (const Location& location : request.locations) left_ += location.pages();
  }

  std::optional<Bytes> next() override {
    if (left_ == 0) return std::nullopt;
    --left_;
    return unpack(stream_.read());
  }

 private:
  Stream stream_;
  uint64_t left_ = 0;
};

class RemoteLease final : public Lease {
 public:
  RemoteLease(std::shared_ptr<Link> link, LeaseTerms terms, std::string greeted)
      : link_(std::move(link)), terms_(std::move(terms)), greeted_(std::move(greeted)) {}

  TaskReport run(const TaskOrder& order, const OnProgress& on_progress) override {
    stream().write(encode(Request::run, order));
    while (true) {
      const Bytes reply = stream().read();
      Decoder in(reply.view);
      if (in.read<Reply>() == Reply::progress) {
        on_progress(in.read<double>());
        continue;
      }
      // A worker that was restarted may have other functions now.
      if (in.read<std::string>() != greeted_) link_->stale = true;
      return in.read<TaskReport>();
    }
  }

  void release(const std::vector<AttemptId>& attempts) override {
    stream().write(encode(Request::release, attempts));
  }

  void store(const PartitionKey& key, uint64_t count, PageStream& pages) override {
    stream().write(encode(Request::store, key, count));
    // As copies: gRPC lets go of bytes late and on its own threads, and a page owns its database.
    while (const auto page = pages.next()) stream().write(std::string(page->view));
    stream().read();  // a task of another lease may want these pages next
  }

  void cancel() override { stop_.request_stop(); }

 private:
  // Opened on first use, when it can already be cancelled.
  Stream& stream() {
    return stream_ ? *stream_ : stream_.emplace(link_, stop_.get_token(), Call::lease, terms_);
  }

  std::shared_ptr<Link> link_;
  LeaseTerms terms_;
  std::stop_source stop_;
  std::optional<Stream> stream_;
  std::string greeted_;
};

}  // namespace

class RemoteWorkers::RemoteWorker final : public Worker {
 public:
  RemoteWorker(const std::string& address, const Channel& channel)
      : link_(std::make_shared<Link>(address, channel)) {}

  bool is_stale() const { return link_->stale; }

  std::shared_ptr<const Greeting> greet() override {
    const std::scoped_lock lock(mutex_);
    if (!greeting_) {
      const Bytes reply = Stream(link_, {}, Call::greet).read();
      Decoder in(reply.view);
      in.read(instance_);
      greeting_ = std::make_shared<Greeting>(in.read<Greeting>());
    }
    return greeting_;
  }

  WorkerStatus status() override {
    return decode<WorkerStatus>(Stream(link_, {}, Call::status).read().view);
  }

  std::unique_ptr<Lease> lease(const LeaseTerms& terms) override {
    greet();
    return std::make_unique<RemoteLease>(link_, terms, instance_);
  }

  // On loopback a slow send means a busy reader, whose cores the codec would only take.
  std::unique_ptr<PageStream> fetch(const PageRequest& request,
                                    const std::stop_token& stop) override {
    PageRequest own = request;
    if (own.compression == Compression::where_it_pays && is_local(link_->address))
      own.compression = Compression::never;
    return std::make_unique<RemotePages>(link_, own, stop);
  }

 private:
  std::shared_ptr<Link> link_;
  std::mutex mutex_;
  std::string instance_;
  std::shared_ptr<const Greeting> greeting_;
};

bool is_local(const std::string& address) {
  return address.starts_with("127.") || address.starts_with("[::1]:") ||
         address.starts_with("localhost:");
}

std::optional<std::string> configured_tls_roots() {
  const char* roots = std::getenv("SCOTER_TLS_CA");  // NOLINT(concurrency-mt-unsafe): only read
  if (!roots || *roots == 0) return std::nullopt;
  return std::string_view(roots) == "system" ? "" : read_pem(roots);
}

std::shared_ptr<Worker> RemoteWorkers::get(const std::string& address, const Channel& channel) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(workers_, [](const auto& entry) { return entry.second->is_stale(); });
  const std::pair key(address, channel);
  if (const auto known = workers_.find(key); known != workers_.end()) return known->second;
  return workers_.emplace(key, std::make_shared<RemoteWorker>(address, channel)).first->second;
}

}  // namespace scoter
