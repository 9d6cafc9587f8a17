#include "execution/python/interpreters.hpp"

#include <pthread.h>

#include "execution/python/interpreter.hpp"

namespace scoter {

void use_python(const std::filesystem::path& program) {
  Interpreters::of_this_process().use(program, /*serves_one_head=*/true);
}

Interpreters::Interpreters() = default;
Interpreters::~Interpreters() = default;

// Never destroyed: queries may still run as the process exits, and its interpreters die with it.
Interpreters& Interpreters::of_this_process() {
  // NOLINTBEGIN(cppcoreguidelines-owning-memory,cppcoreguidelines-avoid-non-const-global-variables)
  static Interpreters* pool = [] {
    // A forked copy would talk to the same interpreters as the original, and mix up their answers.
    pthread_atfork(nullptr, nullptr, [] {
      const Interpreters* inherited = std::exchange(pool, new Interpreters());
      pool->use(inherited->program_, inherited->serves_one_head_);
    });
    return new Interpreters();
  }();
  // NOLINTEND(cppcoreguidelines-owning-memory,cppcoreguidelines-avoid-non-const-global-variables)
  return *pool;
}

void Interpreters::use(std::string program, bool serves_one_head) {
  const std::scoped_lock lock(mutex_);
  program_ = std::move(program);
  serves_one_head_ = serves_one_head;
}

std::string Interpreters::program() const {
  const std::scoped_lock lock(mutex_);
  return program_;
}

std::unique_ptr<Interpreters::Loan> Interpreters::borrow(const Code& code, size_t most,
                                                         std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  if (!returned_.wait_for(lock, patience, [&] { return running_[code.key] < most; }))
    return nullptr;
  ++running_[code.key];
  std::unique_ptr<Interpreter> idle;
  if (!idle_.empty()) {
    const auto has_it = std::ranges::find_if(
        idle_.rbegin(), idle_.rend(), [&](const auto& own) { return own->has_loaded(code); });
    const auto chosen = std::prev(has_it == idle_.rend() ? idle_.end() : has_it.base());
    idle = std::move(*chosen);
    idle_.erase(chosen);
  }
  return std::make_unique<Loan>(*this, code.key, std::move(idle));
}

void Interpreters::end_idle_ones() {
  std::unique_lock lock(mutex_);
  while (!idle_.empty()) {
    const auto end = idle_.front()->last_use() + Interpreter::kIdleTime;
    std::unique_ptr<Interpreter> oldest;
    if (end <= Interpreter::Clock::now()) {
      oldest = std::move(idle_.front());
      idle_.erase(idle_.begin());
    }
    lock.unlock();
    oldest.reset();
    std::this_thread::sleep_until(end);
    lock.lock();
  }
  is_reaping_ = false;
}

Interpreters::Loan::Loan(Interpreters& pool, std::string key, std::unique_ptr<Interpreter> idle)
    : pool_(pool), key_(std::move(key)), interpreter_(std::move(idle)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory or threads run out
Interpreters::Loan::~Loan() {
  if (interpreter_ && !interpreter_->is_ready()) discard();
  const std::scoped_lock lock(pool_.mutex_);
  if (--pool_.running_[key_] == 0) pool_.running_.erase(key_);
  pool_.returned_.notify_all();
  if (!interpreter_) return;
  pool_.idle_.push_back(std::move(interpreter_));
  if (std::exchange(pool_.is_reaping_, true)) return;
  if (pool_.reaper_.joinable()) pool_.reaper_.join();
  pool_.reaper_ = std::thread(&Interpreters::end_idle_ones, &pool_);
}

Interpreter& Interpreters::Loan::interpreter() {
  if (interpreter_ && interpreter_->is_ready()) return *interpreter_;
  std::unique_lock lock(pool_.mutex_);
  const std::string program = pool_.program_;
  const bool serves_one_head = pool_.serves_one_head_;
  lock.unlock();
  interpreter_ = std::make_unique<Interpreter>(program, serves_one_head);
  return *interpreter_;
}

void Interpreters::Loan::discard() { interpreter_.reset(); }

}  // namespace scoter
