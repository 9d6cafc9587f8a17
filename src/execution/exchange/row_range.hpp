// The part of a partition that one task takes in a split.
#pragma once

#include "execution/exchange/page.hpp"

namespace scoter {

/// Neighbouring rows of a partition, and the pages that hold them.
struct RowRange {
  uint64_t rows = 0;
  uint64_t first_page = 0;
  uint64_t pages = 0;
  uint64_t begin = 0;  // the first row's place in the first page
  uint64_t end = 0;    // the place after the last row, in the last page

  /// The rows [from, to) of pages with these row counts.
  static RowRange of(std::span<const uint32_t> page_rows, uint64_t from, uint64_t to);
};

/// Takes a range's pages, and gives them without the rows that lie outside it.
std::unique_ptr<PageStream> trimmed(std::unique_ptr<PageStream> pages, RowRange range, Types types);

}  // namespace scoter
