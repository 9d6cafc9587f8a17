// Operators of your own, which a rule places as Custom nodes and workers find by name.
#pragma once

#include "scoter/operators.hpp"
#include "scoter/task_context.hpp"

namespace scoter {

/// The code of a Custom node. Each thread of each task has one, and shows it a part of the rows. If
/// the node needs its rows partitioned or sorted, one processor gets all of a task's.
class Processor {
 public:
  virtual ~Processor() = default;
  /// Comes first, also for a processor that then gets no rows.
  virtual void begin(const TaskContext& /*task*/) {}
  /// Fills `output` from `input`. Returns true to be called again with the same input.
  virtual bool process(DataChunk& input, DataChunk& output) = 0;
  /// Gives the rows that it held back, after the last input. Returns true to be called again.
  /// If you override it, one processor gets all of a task's rows wherever their order matters.
  virtual bool finish(DataChunk& /*output*/) {
    may_hold_rows_ = false;
    return false;
  }

 private:
  friend class PhysicalCustom;
  bool may_hold_rows_ = true;
};

/// Makes the processor for a node, whose input has the given types.
using ProcessorFactory = std::function<std::unique_ptr<Processor>(const Custom&, const Types&)>;

/// What a library adds its operators to.
class Operators {
 public:
  /// Registers an operator in this process only. Throws if the name is taken.
  void add(const std::string& name, ProcessorFactory factory);

 private:
  friend class Registry;
  std::map<std::string, ProcessorFactory> factories_;
};

}  // namespace scoter

/// For a program that has its rules itself, a library of only their operators defines this.
/// `Session::load_operators` and `scoter worker --operators` call it.
extern "C" void scoter_operators(scoter::Operators& operators);
