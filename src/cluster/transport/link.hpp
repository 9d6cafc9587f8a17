#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/bytes.hpp"
#include "cluster/transport/messages.hpp"

namespace scoter {

/// One end of a TCP connection that carries messages, each behind its length. It notices a peer
/// that has stopped answering. Only the network's thread may use it.
class Link : public std::enable_shared_from_this<Link> {
 public:
  using Socket = boost::asio::ip::tcp::socket;
  using Tls = boost::asio::ssl::context;

  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  void send(const std::vector<Bytes>& message);
  void close(const std::string& reason);

 protected:
  using Error = boost::system::error_code;

  Link(Socket socket, std::chrono::milliseconds heartbeat);

  Socket& socket() { return socket_; }
  bool is_closed() const { return is_closed_; }
  bool is_trusted() const { return is_trusted_; }

  /// Once it is connected. With `tls`, a caller names the host whose certificate it expects.
  void begin(std::shared_ptr<Tls> tls, const std::optional<std::string>& host);
  /// Ends the opening, which has one heartbeat in all and takes only small messages.
  void trust() {
    is_trusted_ = true;
    silent_beats_ = 0;
  }
  /// Call this when it comes into use.
  void watch();
  void allow_heartbeat(std::chrono::milliseconds longer) {
    heartbeat_ = std::max(heartbeat_, longer);
  }
  void close_once_sent() { closes_once_sent_ = true; }

 private:
  using Done = std::function<void(const Error&, size_t)>;
  using Clock = std::chrono::steady_clock;

  /// What it throws closes the link.
  virtual void on_message(Bytes message) = 0;
  virtual void on_close(const std::string& reason) = 0;
  /// Whether the peer has to show that it is alive.
  virtual bool is_in_use() const = 0;
  /// Takes how long a large message took to arrive.
  virtual void on_transfer(uint64_t /*bytes*/, double /*seconds*/) {}

  void open();
  void read_some(std::span<char> room, std::function<void(size_t)> then);
  void read_headers();
  void take_messages();
  void read_body(const std::shared_ptr<char>& body, size_t size, size_t filled);
  void deliver(const std::shared_ptr<char>& body, size_t size);
  void queue_word(uint64_t word);
  void flush();
  void await_beat();
  void beat();

  Socket socket_;
  std::shared_ptr<Tls> tls_;
  std::optional<boost::asio::ssl::stream<Socket&>> encrypted_;
  bool is_open_ = false;
  bool is_trusted_ = false;
  bool is_closed_ = false;
  bool closes_once_sent_ = false;

  std::array<char, 2048> inbox_{};
  size_t in_inbox_ = 0;
  Clock::time_point body_began_;
  Clock::time_point last_sent_;

  std::vector<Bytes> queued_;
  std::vector<Bytes> sending_;

  std::chrono::milliseconds heartbeat_;
  boost::asio::steady_timer timer_;
  bool is_watched_ = false;
  int silent_beats_ = 0;
};

}  // namespace scoter
