// One Python process, which runs python/scoter/_interpreter.py. That file describes the messages.
#pragma once

#include <arrow/buffer.h>

#include <nlohmann/json.hpp>

#include "execution/python/code.hpp"

namespace scoter {

class Interpreter {
 public:
  using Clock = std::chrono::steady_clock;
  /// How long a process stays without work, and code without a call.
  static constexpr std::chrono::seconds kIdleTime{30};

  struct Reply {
    nlohmann::json header;
    std::shared_ptr<arrow::Buffer> rows;
  };

  /// It may look for modules where the head does if it `serves_one_head`.
  Interpreter(const std::string& program, bool serves_one_head);
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  /// Kills it, with all that it has started.
  ~Interpreter();

  bool has_loaded(const Code& code) const { return loaded_.contains(code.key); }
  /// Whether it lives, and is between two calls.
  bool is_ready() const;
  Clock::time_point last_use() const { return last_use_; }

  /// Throws if the process ends, or once `is_cancelled`.
  Reply call(const Code& code, nlohmann::json header, const arrow::BufferVector& rows,
             const std::function<bool()>& is_cancelled);

 private:
  struct Ended : std::exception {};

  void wait_for(short event, const std::function<bool()>& is_cancelled) const;
  void send(std::string_view bytes, const std::function<bool()>& is_cancelled) const;
  void receive(void* target, size_t size, const std::function<bool()>& is_cancelled) const;
  [[noreturn]] void fail_for_its_end(const Code& code);
  /// Gives its status, unless the host has taken that.
  std::optional<int> end();

  std::string program_;
  pid_t id_ = 0;
  int socket_ = -1;
  int lifeline_ = -1;
  bool has_started_ = false;
  bool is_in_call_ = false;
  Clock::time_point last_use_;
  std::map<std::string, Clock::time_point> loaded_;  // the last use, by key
};

}  // namespace scoter
