#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Where one statement's rows go. Attempts write out of view and give the head fragments, which say
/// what they wrote. Only `commit` changes what anybody reads.
class Sink {
 public:
  using Row = std::vector<Value>;

  virtual ~Sink() = default;

  /// Before any row moves. Waits for other writers, and throws if the write can't be.
  virtual void begin(ClientContext& context) = 0;

  /// Takes the fragments of the finished attempts, in order, and does all that can be done out of
  /// view. Gives the statement's result.
  virtual std::vector<Row> prepare(ClientContext& context, std::vector<Row> fragments) = 0;

  /// Obeys an interrupt for as long as `end` can still undo it.
  virtual void commit(ClientContext& context) = 0;

  /// Follows every `begin`, once all tasks have stopped. Undoes what wasn't committed.
  virtual void end() noexcept = 0;
};

}  // namespace scoter
