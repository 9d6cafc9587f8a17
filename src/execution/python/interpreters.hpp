#pragma once

#include <condition_variable>

#include "execution/python/code.hpp"

namespace scoter {

class Interpreter;

/// The Python processes of this process. They start when they are wanted, and end when idle.
class Interpreters {
 public:
  /// The right to one call. It starts without an interpreter if none was idle.
  class Loan {
   public:
    Loan(Interpreters& pool, std::string key, std::unique_ptr<Interpreter> idle);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    Interpreter& interpreter();
    /// The next one is new.
    void discard();

   private:
    Interpreters& pool_;
    std::string key_;
    std::unique_ptr<Interpreter> interpreter_;
  };

  static Interpreters& of_this_process();

  void use(std::string program, bool serves_one_head);
  /// Empty if it has none.
  std::string program() const;

  /// Null if `most` calls of this code are running, and none ends within `patience`. Other code has
  /// a count of its own, so that one which hangs holds up no other.
  std::unique_ptr<Loan> borrow(const Code& code, size_t most, std::chrono::milliseconds patience);

 private:
  Interpreters();
  ~Interpreters();

  void end_idle_ones();

  mutable std::mutex mutex_;
  std::condition_variable returned_;
  std::string program_;
  bool serves_one_head_ = false;
  std::vector<std::unique_ptr<Interpreter>> idle_;  // the one that was used last comes last
  std::map<std::string, size_t> running_;           // by key
  std::thread reaper_;
  bool is_reaping_ = false;
};

}  // namespace scoter
