#pragma once

#include <condition_variable>

#include "scoter/source.hpp"

namespace scoter {

/// A source with its connections. Attachments with the same connection text and secret share one,
/// and count as one source.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// Holds one place under the cap, and perhaps a connection.
  class Place {
   public:
    Place(std::shared_ptr<Pool> pool, std::shared_ptr<SourceConnection> connection, bool lasting)
        : pool_(std::move(pool)), connection_(std::move(connection)), lasting_(lasting) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    /// Connects if it must, and runs `act`. A stop or an interrupt cancels that in the source.
    /// Errors name the source, and close the connection.
    void use(const std::string& name, const std::function<bool()>& is_cancelled,
             const std::function<void(SourceConnection&)>& act);

   private:
    std::shared_ptr<Pool> pool_;
    std::shared_ptr<SourceConnection> connection_;
    bool lasting_;
  };

  enum class Purpose : uint8_t {
    statement,  // gets an idle connection if there is one, and gives it back
    elsewhere,  // a worker connects, so an idle connection may have to close
    lasting,    // waits for others, so it never gets the last place; its connection isn't kept
  };

  Pool(std::shared_ptr<const Source> source, size_t cap) : source_(std::move(source)), cap_(cap) {}

  const Source& source() const { return *source_; }
  size_t cap() const { return cap_; }
  /// Waits for a place. Throws once `is_cancelled`, or after a long time.
  std::unique_ptr<Place> enter(const std::string& name, Purpose purpose,
                               const std::function<bool()>& is_cancelled);

 private:
  const std::shared_ptr<const Source> source_;
  const size_t cap_;
  std::mutex mutex_;
  std::condition_variable freed_;
  size_t taken_ = 0;
  size_t lasting_ = 0;
  std::vector<std::shared_ptr<SourceConnection>> idle_;
};

/// A source under the name that a query knows it by.
struct Attachment {
  std::string name;
  std::shared_ptr<Pool> pool;

  const Dialect& dialect() const { return pool->source().dialect(); }
  /// Runs `act` on a pooled connection.
  void use(const std::function<bool()>& is_cancelled,
           const std::function<void(SourceConnection&)>& act) const {
    pool->enter(name, Pool::Purpose::statement, is_cancelled)->use(name, is_cancelled, act);
  }
  /// The same while a statement is bound, until its interrupt or its timeout.
  void use(ClientContext& context, const std::function<void(SourceConnection&)>& act) const;
};

}  // namespace scoter
