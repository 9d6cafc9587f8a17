#pragma once

#include <duckdb/parallel/interrupt.hpp>

#include "execution/exchange/page.hpp"
#include "scoter/plan.hpp"
#include "scoter/table.hpp"

namespace scoter {

/// The slices that one task takes from an earlier stage, in order. Each can be opened repeatedly.
class Input {
 public:
  virtual ~Input() = default;

  virtual size_t slices() const = 0;

  /// Whether a slice can be opened. If not, `waker` is called once, from another thread.
  virtual bool is_ready(size_t slice, const duckdb::InterruptState& waker) = 0;

  virtual std::unique_ptr<PageStream> open(size_t slice) = 0;

  /// Whether a limit above may be met early, so that no thread should read ahead.
  virtual bool is_limited() const = 0;
};

/// The operator that gives the rows of a Read node.
OwnedOperator make_source(const Read& read, idx_t table_index, std::shared_ptr<Input> input,
                          std::shared_ptr<Meter> meter);

}  // namespace scoter
