// Operators of your own, which a rule places as Custom nodes and workers find by name.
#pragma once

#include "scoter/operators.hpp"

namespace scoter {

/// The code of a Custom node. Each thread of each task has one, and shows it a part of the rows.
class Processor {
 public:
  virtual ~Processor() = default;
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
  friend class OperatorRegistry;
  std::map<std::string, ProcessorFactory> factories_;
};

}  // namespace scoter

/// Define this in a shared library to add its operators. `scoter worker --operators` calls it.
extern "C" void scoter_operators(scoter::Operators& operators);
