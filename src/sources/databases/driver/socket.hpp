#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace scoter {

/// A handle of our own on a client library's socket. The library may close its handle at any time,
/// and that number may then mean another connection.
class Socket {
 public:
  explicit Socket(int handle) : handle_(fcntl(handle, F_DUPFD_CLOEXEC, 0)) {}
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(handle_); }

  /// Ends every wait on it. Any thread may call this.
  void shut() const { shutdown(handle_, SHUT_RDWR); }
  bool has_input() const {
    pollfd waiting{.fd = handle_, .events = POLLIN};
    return poll(&waiting, 1, 0) != 0;
  }

 private:
  int handle_;
};

}  // namespace scoter
