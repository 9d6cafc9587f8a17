#include "cluster/transport/remote_worker.hpp"

#include <unistd.h>

#include "cluster/transport/caller.hpp"
#include "cluster/transport/network.hpp"
#include "cluster/transport/tls.hpp"
#include "service/connections.hpp"

namespace scoter {
namespace {

constexpr std::chrono::minutes kLingerOfAHead{10};

class RemoteWorker final : public Worker, public std::enable_shared_from_this<RemoteWorker> {
 public:
  RemoteWorker(const std::shared_ptr<Network>& network, const std::string& address,
               const Channel& channel, std::shared_ptr<Link::Tls> tls)
      : network_(*network),
        link_(std::make_shared<Caller>(network, address, channel, std::move(tls))),
        is_local_(is_local(address)) {
    network_.post([link = link_] { link->connect(); });
  }
  RemoteWorker(const RemoteWorker&) = delete;
  RemoteWorker& operator=(const RemoteWorker&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only without memory for a step
  ~RemoteWorker() override {
    network_.post([link = std::move(link_)] { link->close("it is no longer used"); });
  }

  bool is_stale() const { return link_->is_stale; }

  std::shared_future<std::shared_ptr<const Greeting>> greet() override {
    std::call_once(greeted_, [&] {
      greeting_ = ask<Greeting, std::shared_ptr<const Greeting>>(GreetCall(), [](Greeting own) {
        return std::make_shared<const Greeting>(std::move(own));
      });
    });
    return greeting_;
  }

  std::future<WorkerStatus> status() override {
    return ask<WorkerStatus, WorkerStatus>(StatusCall(), std::identity());
  }

  // One that has failed will get no task, and so is no obstacle.
  void look_for(const LocalFile& file, std::function<void(bool)> on_answer) override {
    call(link_->calls++, LookCall{file}, [on_answer = std::move(on_answer)](Answer answer) {
      on_answer(!std::holds_alternative<bool>(answer) || std::get<bool>(answer));
    });
  }

  std::unique_ptr<Lease> lease(const LeaseTerms& terms, OnEvent on_event) override {
    return std::make_unique<RemoteLease>(shared_from_this(), terms, std::move(on_event));
  }

  // On loopback a slow reply means a busy machine, whose cores the codec would only take.
  void fetch(const PageRequest& request, OnPages on_pages) override {
    FetchCall own{request, link_->timed_bytes.exchange(0), link_->timed_seconds.exchange(0)};
    if (request.compression == Compression::where_it_pays && is_local_)
      own.request.compression = Compression::never;
    call(link_->calls++, std::move(own), [on_pages = std::move(on_pages)](Answer answer) {
      auto* reply = std::get_if<PageReply>(&answer);
      reply ? on_pages(std::move(*reply)) : on_pages(failure_in(answer));
    });
  }

 private:
  // The worker hears of it with its first instructions.
  class RemoteLease final : public Lease {
   public:
    RemoteLease(std::shared_ptr<RemoteWorker> worker, LeaseTerms terms, OnEvent on_event)
        : worker_(std::move(worker)),
          terms_(std::move(terms)),
          on_answer_([on_event = std::move(on_event)](Answer answer) {
            auto* event = std::get_if<LeaseEvent>(&answer);
            on_event(event ? std::move(*event) : failure_in(answer));
          }) {}
    RemoteLease(const RemoteLease&) = delete;
    RemoteLease& operator=(const RemoteLease&) = delete;
    // NOLINTNEXTLINE(bugprone-exception-escape): only without memory for a step
    ~RemoteLease() override {
      worker_->network_.post([link = worker_->link_, number = number_] {
        link->forget(number);
        link->call(number, message_of(number, Call(EndLeaseCall())), nullptr);
      });
    }

    void send(std::vector<Instruction> instructions) override {
      worker_->call(number_,
                    LeaseCall{std::exchange(terms_, std::nullopt), std::move(instructions)},
                    std::exchange(on_answer_, nullptr));
    }

   private:
    std::shared_ptr<RemoteWorker> worker_;
    uint64_t number_ = worker_->link_->calls++;
    std::optional<LeaseTerms> terms_;
    Caller::OnAnswer on_answer_;
  };

  static Failure failure_in(const Answer& answer) {
    const auto* failure = std::get_if<Failure>(&answer);
    return failure ? *failure
                   : Failure::of(duckdb::IOException("a message from the cluster is damaged"));
  }

  void call(uint64_t number, const Call& body, Caller::OnAnswer on_answer) {
    network_.post([link = link_, number, message = message_of(number, body),
                   on_answer = std::move(on_answer)]() mutable {
      link->call(number, std::move(message), std::move(on_answer));
    });
  }

  template <class Body, class Result, class Convert>
  std::future<Result> ask(const Call& body, Convert convert) {
    const auto promise = std::make_shared<std::promise<Result>>();
    auto result = promise->get_future();
    call(link_->calls++, body, [promise, convert](Answer answer) {
      try {
        if (!std::holds_alternative<Body>(answer)) failure_in(answer).raise();
        promise->set_value(convert(std::get<Body>(std::move(answer))));
      } catch (const std::exception&) {
        promise->set_exception(std::current_exception());
      }
    });
    return result;
  }

  Network& network_;
  std::shared_ptr<Caller> link_;
  bool is_local_;
  std::once_flag greeted_;
  std::shared_future<std::shared_ptr<const Greeting>> greeting_;
};

}  // namespace

class RemoteWorkers::Known : public std::enable_shared_from_this<Known> {
 public:
  Known(std::shared_ptr<Network> network, std::chrono::seconds linger)
      : network_(std::move(network)), linger_(linger), timer_(network_->io()) {}

  Network& network() { return *network_; }

  std::shared_ptr<Worker> get(const std::string& address, const Channel& channel) {
    const std::scoped_lock lock(mutex_);
    auto way = ways_.find(channel);
    if (way == ways_.end()) {
      check_token(channel.token);
      if (!std::exchange(is_swept_, true))
        network_->post([weak = weak_from_this()] { sweep_later(weak); });
      way = ways_
                .emplace(channel,
                         Way{channel.tls_roots ? tls_of_a_caller(*channel.tls_roots) : nullptr})
                .first;
    }
    Entry& entry = way->second.workers[address];
    if (!entry.worker || entry.worker->is_stale())
      entry.worker = std::make_shared<RemoteWorker>(network_, address, channel, way->second.tls);
    entry.was_used = true;
    return entry.worker;
  }

 private:
  struct Entry {
    std::shared_ptr<RemoteWorker> worker;
    bool was_used = false;  // since the last sweep
  };

  struct Way {
    std::shared_ptr<Link::Tls> tls;
    std::map<std::string, Entry> workers;
  };

  static void sweep_later(const std::weak_ptr<Known>& weak) {
    const auto known = weak.lock();
    if (!known) return;
    known->timer_.expires_after(known->linger_ / 2);
    known->timer_.async_wait([weak](const boost::system::error_code&) {
      if (const auto own = weak.lock(); own && own->sweep()) sweep_later(weak);
    });
  }

  // Gives whether any is left.
  bool sweep() {
    const std::scoped_lock lock(mutex_);
    for (Way& way : std::views::values(ways_)) {
      std::erase_if(way.workers, [](const auto& own) {
        return !own.second.was_used && own.second.worker.use_count() <= 1;
      });
      for (Entry& entry : std::views::values(way.workers))
        entry.was_used = entry.worker.use_count() > 1;
    }
    std::erase_if(ways_, [](const auto& way) { return way.second.workers.empty(); });
    return is_swept_ = !ways_.empty();
  }

  std::shared_ptr<Network> network_;
  std::chrono::seconds linger_;
  boost::asio::steady_timer timer_;
  std::mutex mutex_;
  std::map<Channel, Way> ways_;
  bool is_swept_ = false;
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

RemoteWorkers::RemoteWorkers(std::shared_ptr<Network> network, std::chrono::seconds linger)
    : known_(std::make_shared<Known>(std::move(network), linger)) {}

RemoteWorkers::~RemoteWorkers() = default;

// None is ever freed: a session may end after all statics have, and a forked copy of the process
// has its parent's, but not that one's thread.
RemoteWorkers& RemoteWorkers::of_this_process() {
  struct OfProcesses {
    OfProcesses() { OPENSSL_init_ssl(0, nullptr); }  // so that it ends later than this
    OfProcesses(const OfProcesses&) = delete;
    OfProcesses& operator=(const OfProcesses&) = delete;
    ~OfProcesses() {
      if (const auto own = all->find(getpid()); own != all->end())
        own->second.known_->network().stop();
    }

    std::mutex mutex;
    std::map<pid_t, RemoteWorkers>* all =
        std::make_unique<std::map<pid_t, RemoteWorkers>>().release();
  };
  static OfProcesses processes;
  const std::scoped_lock lock(processes.mutex);
  if (const auto own = processes.all->find(getpid()); own != processes.all->end())
    return own->second;
  return processes.all->try_emplace(getpid(), std::make_shared<Network>(), kLingerOfAHead)
      .first->second;
}

std::shared_ptr<Worker> RemoteWorkers::get(const std::string& address, const Channel& channel) {
  return known_->get(address, channel);
}

}  // namespace scoter
