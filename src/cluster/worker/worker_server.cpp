#include <malloc.h>
#include <sys/resource.h>

#include "cluster/transport/network.hpp"
#include "cluster/transport/remote_worker.hpp"
#include "cluster/transport/worker_service.hpp"
#include "cluster/worker/engine.hpp"
#include "cluster/worker/worker_database.hpp"
#include "execution/python/interpreters.hpp"
#include "scoter/worker.hpp"
#include "service/listener.hpp"
#include "service/recursion.hpp"

namespace scoter {
namespace {

constexpr std::chrono::seconds kLingerOfAPeer{60};

// A worker has two sockets for each peer, and the usual soft limit is 1,024.
void allow_many_sockets() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// Otherwise the system takes a task's buffers back as it ends, and clears them again for the next.
// Each thread may keep this much, until the worker is idle.
void keep_freed_memory(const WorkerOptions& options) {
  constexpr uint64_t kMostBytes = uint64_t{32} << 20U;
  const size_t threads =
      options.threads > 0 ? options.threads : std::max(std::thread::hardware_concurrency(), 1U);
  const auto bytes = static_cast<int>(std::min(kMostBytes, memory_limit_of(options) / 8 / threads));
  // NOLINTBEGIN(concurrency-mt-unsafe): it takes the allocator's lock
  mallopt(M_MMAP_THRESHOLD, bytes);
  mallopt(M_TRIM_THRESHOLD, 2 * bytes);
  // NOLINTEND(concurrency-mt-unsafe)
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

class WorkerServer::Service {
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
        calls_(*network_, engine_, options.listening, engine_.log(),
               [this](uint64_t bytes) { engine_.note_sent(bytes); }) {
    if (!options.python.empty())
      Interpreters::of_this_process().use(options.python, options.heads_load_operators);
  }
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if no thread can be started
  ~Service() {
    calls_.close();
    engine_.join();
    network_->stop();
  }

  const std::string& address() const { return calls_.address(); }
  Engine& engine() { return engine_; }

 private:
  const Channel channel_;
  const std::shared_ptr<Network> network_ = std::make_shared<Network>();
  RemoteWorkers peers_{network_, kLingerOfAPeer};
  Engine engine_;
  Monitor monitor_;
  WorkerService calls_;
};

WorkerServer::WorkerServer(const WorkerOptions& options) {
  WorkerOptions own = options;
  own.listening = secured(options.listening, kClusterToken);
  limit_recursion_in_process();
  allow_many_sockets();
  keep_freed_memory(own);
  service_ = std::make_unique<Service>(own);
}

WorkerServer::~WorkerServer() = default;

std::string WorkerServer::address() const { return service_->address(); }

void WorkerServer::drain() { service_->engine().drain(); }

bool WorkerServer::is_idle() const { return service_->engine().status_now().queries == 0; }

}  // namespace scoter
