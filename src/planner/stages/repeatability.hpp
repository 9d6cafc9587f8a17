#pragma once

#include "plan/stages.hpp"

namespace scoter {

enum class Repeats : uint8_t {
  nothing,  // as with random(), or with a choice among rows that tie
  rows,
  order,  // the same rows in the same order
};

/// What a second attempt at a task gives again, from the same rows in any order.
Repeats what_repeats(const Stage& stage, bool keeps_insertion_order);

}  // namespace scoter
