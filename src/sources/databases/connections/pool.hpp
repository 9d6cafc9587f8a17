#pragma once

#include <condition_variable>

#include "scoter/source.hpp"

namespace scoter {

/// Asked often, and from any thread, by whoever waits.
using Condition = std::function<bool()>;
using Act = std::function<void(SourceConnection&)>;

/// A source with its connections. Attachments with the same connection text and secret share one,
/// and count as one source.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// Holds one place under the cap, and perhaps a connection. Its errors name the source.
  class Place {
   public:
    Place(std::shared_ptr<Pool> pool, std::string name,
          std::shared_ptr<SourceConnection> connection)
        : pool_(std::move(pool)), name_(std::move(name)), connection_(std::move(connection)) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    /// Connects, unless it has a connection that works.
    SourceConnection& connect(const Condition& is_cancelled);
    bool is_connected() const { return connection_ != nullptr; }
    void disconnect() { connection_ = nullptr; }
    /// An error or a cancel ends the source's statement, and closes the connection. Once
    /// `is_unwanted`, only the statement is stopped.
    void use(const Condition& is_cancelled, const Act& act, const Condition& is_unwanted = {});

   private:
    std::shared_ptr<Pool> pool_;
    std::string name_;
    std::shared_ptr<SourceConnection> connection_;
  };

  enum class Purpose : uint8_t {
    here,       // gets an idle connection if there is one, and gives it back
    elsewhere,  // a worker connects, so an idle connection may have to close
  };

  Pool(std::shared_ptr<const Source> source, size_t cap, bool is_read_only)
      : source_(std::move(source)), cap_(cap), is_read_only_(is_read_only) {}

  const Source& source() const { return *source_; }
  bool is_read_only() const { return is_read_only_; }
  size_t cap() const { return std::clamp<size_t>(source_->most_connections(), 1, cap_); }
  /// Waits for a place. Throws once `is_cancelled`, or after a long time.
  std::unique_ptr<Place> enter(const std::string& name, const Condition& is_cancelled);
  /// Null unless a place is free that nobody waits for.
  std::unique_ptr<Place> try_to_enter(const std::string& name, Purpose purpose);

  /// Remembers for some minutes that a connection couldn't join another's snapshot.
  void note_unshared(std::string cause);
  /// That cause, or nothing.
  std::string why_unshared();

 private:
  std::unique_ptr<Place> take_place(const std::string& name, Purpose purpose);

  const std::shared_ptr<const Source> source_;
  const size_t cap_;
  const bool is_read_only_;
  std::mutex mutex_;
  std::condition_variable freed_;
  size_t taken_ = 0;
  size_t waiting_ = 0;
  std::vector<std::shared_ptr<SourceConnection>> idle_;
  std::string unshared_;
  std::chrono::steady_clock::time_point unshared_until_;
};

/// Throws the error of a source, with its name.
[[noreturn]] void throw_from_source(const std::string& name, const std::exception& exception);

/// A source under the name that a query knows it by.
struct Attachment {
  std::string name;
  std::shared_ptr<Pool> pool;

  const Dialect& dialect() const { return pool->source().dialect(); }
  /// Runs `act` on a pooled connection, outside any transaction.
  void use(const Condition& is_cancelled, const Act& act) const;
};

}  // namespace scoter
