// Where rows go. Files and folders are sinks, and so is `COPY … TO 'location' (FORMAT name)` for a
// type of your own.
#pragma once

#include "scoter/task_context.hpp"

namespace scoter {

/// The head's part of one statement's write. Attempts write out of view and give the head
/// fragments, which say what they wrote. Only `commit` changes what anybody reads.
class Sink {
 public:
  /// A SinkWriter's fragment has the count of its rows, and then its bytes as a BLOB.
  using Row = std::vector<Value>;

  virtual ~Sink() = default;

  /// Before any row moves. Waits for other writers, and throws if the write can't be.
  virtual void begin(ClientContext& context) = 0;

  /// Takes the fragments of the attempts that count, in the order of their rows, and does all that
  /// can be done out of view.
  virtual void prepare(ClientContext& context, const std::vector<Row>& fragments) = 0;

  /// The statement's rows, after `prepare`. By default, the sum of the fragments' counts.
  virtual std::vector<Row> result(const std::vector<Row>& fragments) const {
    int64_t rows = 0;
    for (const Row& fragment : fragments) rows += fragment[0].GetValue<int64_t>();
    return {{Value::BIGINT(rows)}};
  }

  /// Obeys an interrupt for as long as `end` can still undo it.
  virtual void commit(ClientContext& context) = 0;

  /// Follows every `begin`. Removes what wasn't committed, which includes what failed and overtaken
  /// attempts wrote. A worker that the head has lost may still be writing.
  virtual void end() noexcept = 0;
};

/// Writes some rows out of view, under a name that no other writer takes. Each thread that gets
/// rows has one. It is destroyed without `finish` if its attempt fails.
class SinkWriter {
 public:
  virtual ~SinkWriter() = default;
  virtual void write(DataChunk& rows) = 0;
  /// Any bytes, by which the sink finds the rows.
  virtual std::string finish() = 0;
};

/// One statement's write.
struct WriteTarget {
  Location location;  // `OVERWRITE`, `OVERWRITE_OR_IGNORE` and `APPEND` are among its options
  std::vector<std::string> names;
  Types types;
  std::string id;  // random, and the same for the sink and all of its writers
};

/// How to write one kind of target.
struct SinkType {
  std::map<std::string, LogicalType> options;
  /// As those of a TableType. One of the same name shares its secrets.
  std::vector<std::string> secret_fields;
  /// On the head, whenever a statement is planned, also for EXPLAIN.
  std::function<std::shared_ptr<Sink>(const WriteTarget&)> open;
  /// The arguments outlive the writer.
  std::function<std::unique_ptr<SinkWriter>(const WriteTarget&, const TaskContext&)> write;
};

}  // namespace scoter
