#include "cluster/worker/held_stage.hpp"

#include "base/archive.hpp"

namespace scoter {

const StageOrder& HeldStage::order() {
  return order_.get([&] { return Decoder(encoded_).read<StageOrder>(); });
}

}  // namespace scoter
