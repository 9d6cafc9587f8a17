#include "cluster/protocol/orders.hpp"

namespace scoter {

const TaskInput* input_for(Broadcast from, Exchange::Kind kind, const TaskOrder& order) {
  const auto found = std::ranges::find_if(order.inputs, [&](const TaskInput& input) {
    return input.from == from && input.kind == kind;
  });
  return found == order.inputs.end() ? nullptr : &*found;
}

}  // namespace scoter
