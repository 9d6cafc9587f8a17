#include "cluster/transport/link.hpp"

#include <fcntl.h>

#include <boost/asio/ip/address.hpp>
#include <boost/asio/write.hpp>

#include "base/clock.hpp"

namespace scoter {
namespace {

namespace asio = boost::asio;

// These stand in place of a length.
constexpr uint64_t kPing = UINT64_MAX;
constexpr uint64_t kPong = UINT64_MAX - 1;

// Beats are counted, not timed, so a process that was itself held up blames nobody.
constexpr int kBeats = 5;
constexpr int kBeatsBeforeAPing = 2;
// The sender of a long message can't get a ping past it, so its reader answers unasked.
constexpr std::chrono::milliseconds kUnaskedPong{100};

constexpr size_t kLeastTimedBytes = size_t{64} << 10U;

std::shared_ptr<char> uninitialized(size_t bytes) {
  return {static_cast<char*>(operator new(bytes)), [](char* own) { operator delete(own); }};
}

}  // namespace

Link::Link(Socket socket, std::chrono::milliseconds heartbeat)
    : socket_(std::move(socket)), heartbeat_(heartbeat), timer_(socket_.get_executor()) {}

void Link::begin(std::shared_ptr<Tls> tls, const std::optional<std::string>& host) {
  Error ignored;
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
  std::ignore = socket_.set_option(asio::socket_base::keep_alive(true), ignored);
  // A program that the process starts would keep the link open after the process has ended.
  fcntl(socket_.native_handle(), F_SETFD, FD_CLOEXEC);  // NOLINT(cppcoreguidelines-pro-type-vararg)
  tls_ = std::move(tls);
  if (!tls_) {
    open();
    return;
  }
  auto& stream = encrypted_.emplace(socket_, *tls_);
  if (host) {
    SSL_set_hostflags(stream.native_handle(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (SSL_set1_host(stream.native_handle(), host->c_str()) != 1) {
      close("its name can't be checked");
      return;
    }
    Error is_a_name;
    asio::ip::make_address(*host, is_a_name);
    if (is_a_name) SSL_set_tlsext_host_name(stream.native_handle(), host->c_str());
  }
  stream.async_handshake(host ? asio::ssl::stream_base::client : asio::ssl::stream_base::server,
                         [self = shared_from_this(), ssl = stream.native_handle()](Error error) {
                           const auto verdict = SSL_get_verify_result(ssl);
                           if (!error) {
                             self->open();
                           } else {
                             self->close(verdict == X509_V_OK
                                             ? error.message()
                                             : X509_verify_cert_error_string(verdict));
                           }
                         });
}

void Link::open() {
  is_open_ = true;
  flush();
  read_headers();
}

void Link::close(const std::string& reason) {
  if (std::exchange(is_closed_, true)) return;
  const auto self = shared_from_this();
  Error ignored;
  std::ignore = socket_.shutdown(Socket::shutdown_both, ignored);
  std::ignore = socket_.close(ignored);
  timer_.cancel();
  queued_.clear();
  on_close(reason);
}

void Link::read_some(std::span<char> room, std::function<void(size_t)> then) {
  if (is_closed_) return;
  Done done = [self = shared_from_this(), then = std::move(then)](const Error& error, size_t size) {
    if (error) self->close(error == asio::error::eof ? "it hung up" : error.message());
    if (self->is_closed_) return;
    if (self->is_trusted_) self->silent_beats_ = 0;
    try {
      then(size);
    } catch (const std::exception& exception) {
      self->close(duckdb::ErrorData(exception).RawMessage());
    }
  };
  const auto buffer = asio::buffer(room.data(), room.size());
  if (encrypted_) {
    encrypted_->async_read_some(buffer, std::move(done));
  } else {
    socket_.async_read_some(buffer, std::move(done));
  }
}

void Link::read_headers() {
  read_some(std::span(inbox_).subspan(in_inbox_), [this](size_t size) {
    in_inbox_ += size;
    take_messages();
  });
}

void Link::take_messages() {
  std::string_view unread(inbox_.data(), std::exchange(in_inbox_, 0));
  while (unread.size() >= sizeof(uint64_t) && !is_closed_) {
    const auto size = decode<uint64_t>(unread);
    unread.remove_prefix(sizeof size);
    if (is_trusted_ && size == kPing) {
      queue_word(kPong);
      flush();
    }
    if (size == kPing || size == kPong) continue;
    if (size > (is_trusted_ ? kMostMessageBytes : kMostOpeningBytes))
      throw duckdb::IOException("it doesn't speak Scoter's protocol");
    const auto body = uninitialized(size);
    const size_t here = unread.copy(body.get(), size);
    unread.remove_prefix(here);
    if (here < size) {
      body_began_ = Clock::now();
      read_body(body, size, here);
      return;
    }
    deliver(body, size);
  }
  in_inbox_ = unread.size();
  std::memmove(inbox_.data(), unread.begin(), in_inbox_);
  read_headers();
}

void Link::read_body(const std::shared_ptr<char>& body, size_t size, size_t filled) {
  read_some({body.get() + filled, size - filled}, [this, body, size, filled](size_t more) {
    if (filled + more < size) {
      if (is_trusted_ && Clock::now() - std::max(last_sent_, body_began_) > kUnaskedPong) {
        queue_word(kPong);
        flush();
      }
      read_body(body, size, filled + more);
      return;
    }
    if (size >= kLeastTimedBytes) on_transfer(size, seconds_since(body_began_));
    deliver(body, size);
    read_headers();
  });
}

void Link::deliver(const std::shared_ptr<char>& body, size_t size) {
  if (!closes_once_sent_) on_message({{body.get(), size}, body});
}

void Link::queue_word(uint64_t word) {
  queued_.push_back(own_bytes(encode(word)));
  last_sent_ = Clock::now();
}

void Link::send(const std::vector<Bytes>& message) {
  if (is_closed_) return;
  uint64_t size = 0;
  for (const Bytes& part : message) size += part.view.size();
  queue_word(size);
  queued_.insert(queued_.end(), message.begin(), message.end());
  flush();
  if (size >= kLeastTimedBytes) watch();
}

void Link::flush() {
  if (!is_open_ || is_closed_ || !sending_.empty() || queued_.empty()) return;
  sending_ = std::exchange(queued_, {});
  std::vector<asio::const_buffer> buffers;
  buffers.reserve(sending_.size());
  for (const Bytes& part : sending_) buffers.emplace_back(part.view.data(), part.view.size());
  Done done = [self = shared_from_this()](const Error& error, size_t) {
    self->sending_ = {};
    if (error) self->close(error.message());
    if (self->closes_once_sent_ && self->queued_.empty()) self->close("it was refused");
    self->flush();
  };
  // Asio's own choice is 64 KB for each system call.
  const auto all_at_once = [](const Error& error, size_t) { return error ? 0 : SIZE_MAX; };
  if (encrypted_) {
    asio::async_write(*encrypted_, buffers, all_at_once, std::move(done));
  } else {
    asio::async_write(socket_, buffers, all_at_once, std::move(done));
  }
}

void Link::watch() {
  if (is_closed_ || std::exchange(is_watched_, true)) return;
  silent_beats_ = 0;
  await_beat();
}

// All links beat at the same moments, so a thousand of them wake the thread once.
void Link::await_beat() {
  const auto interval = heartbeat_ / kBeats;
  const auto now = Clock::now();
  timer_.expires_at(now - (now.time_since_epoch() % interval) + interval);
  timer_.async_wait([self = shared_from_this()](const Error& error) {
    if (!error && !self->is_closed_) self->beat();
  });
}

void Link::beat() {
  is_watched_ = !is_trusted_ || is_in_use() || !sending_.empty();  // whose pages are pinned
  if (!is_watched_) return;
  if (++silent_beats_ >= kBeats) {
    close(std::format("it hasn't answered for {} ms", heartbeat_.count()));
    return;
  }
  if (is_trusted_ && silent_beats_ == kBeatsBeforeAPing) {
    queue_word(kPing);
    flush();
  }
  await_beat();
}

}  // namespace scoter
