#include "cluster/transport/worker_service.hpp"

#include <fcntl.h>

#include <boost/asio/ip/v6_only.hpp>
#include <list>

#include "cluster/transport/callee.hpp"
#include "cluster/transport/network.hpp"
#include "cluster/transport/tls.hpp"
#include "service/connections.hpp"
#include "service/listener.hpp"

namespace scoter {
namespace {

using boost::asio::ip::tcp;

// After an error such as too many open files, which trying again at once wouldn't mend.
constexpr std::chrono::milliseconds kAcceptPause{100};

struct Door {
  explicit Door(boost::asio::io_context& io) : acceptor(io), pause(io) {}

  boost::system::error_code open(const tcp::endpoint& end) {
    boost::system::error_code error;
    std::ignore =
        acceptor.open(end.protocol(), error) ||
        acceptor.set_option(tcp::acceptor::reuse_address(true), error) ||
        (end.address().is_v6() && acceptor.set_option(boost::asio::ip::v6_only(false), error)) ||
        acceptor.bind(end, error) || acceptor.listen(tcp::acceptor::max_listen_connections, error);
    fcntl(acceptor.native_handle(), F_SETFD,
          FD_CLOEXEC);  // NOLINT(cppcoreguidelines-pro-type-vararg)
    return error;
  }

  tcp::acceptor acceptor;
  boost::asio::steady_timer pause;
};

}  // namespace

struct WorkerService::Doors : std::enable_shared_from_this<Doors> {
  // On each address of a name, where this machine has it. Gives the port.
  uint16_t open(const Address& address) {
    auto numeric = address.resolve();
    // All addresses of both families, if the machine has both.
    const bool is_any = address.host == "0.0.0.0" || address.host == "::";
    if (is_any) numeric = {{"::"}, {"0.0.0.0"}};
    uint16_t port = address.port;
    for (const Address& own : numeric) {
      Door& door = all.emplace_back(host->network.io());
      if (const auto error = door.open({boost::asio::ip::make_address(own.host), port})) {
        all.pop_back();
        if (error == boost::asio::error::address_in_use) fail_to_listen(address.text());
        continue;
      }
      port = door.acceptor.local_endpoint().port();
      if (is_any) break;
    }
    if (all.empty()) fail_to_listen(address.text());
    return port;
  }

  void accept(Door& door) {
    door.acceptor.async_accept([self = shared_from_this(), &door](
                                   const boost::system::error_code& error, tcp::socket socket) {
      if (!door.acceptor.is_open()) return;
      if (!error) {
        self->accept(door);
        std::make_shared<Callee>(std::move(socket), self->host)->start();
        return;
      }
      door.pause.expires_after(kAcceptPause);
      door.pause.async_wait([self, &door](const auto&) { self->accept(door); });
    });
  }

  std::shared_ptr<Callee::Host> host;
  std::list<Door> all;
};

WorkerService::WorkerService(Network& network, Worker& worker, const Listening& listening, Log& log,
                             std::function<void(uint64_t)> on_sent)
    : doors_(std::make_shared<Doors>()) {
  check_token(listening.token);
  doors_->host = std::make_shared<Callee::Host>(network, worker, log, listening.token,
                                                tls_of_a_worker(listening), std::move(on_sent));
  Address address = listening_address(listening.address);
  address.port = doors_->open(address);
  address_ = address.text();
  log.info("listening", {{"address", address_}, {"tls", doors_->host->tls ? "on" : "off"}});
  network.post([doors = doors_] {
    for (Door& door : doors->all) doors->accept(door);
  });
}

void WorkerService::close() {
  doors_->host->network.run([&] {
    for (Door& door : doors_->all) door.acceptor.close();
    for (const auto& link : std::exchange(doors_->host->links, {})) link->close({});
  });
}

WorkerService::~WorkerService() { doors_->host->compressing.join(); }

}  // namespace scoter
