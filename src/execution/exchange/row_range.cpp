#include "execution/exchange/row_range.hpp"

#include "execution/exchange/page_codec.hpp"

namespace scoter {
namespace {

class TrimmedPages final : public PageStream {
 public:
  TrimmedPages(std::unique_ptr<PageStream> pages, RowRange range, Types types)
      : pages_(std::move(pages)), range_(range), types_(std::move(types)) {}

  std::optional<Bytes> next() override {
    auto page = pages_->next();
    const bool is_first = given_ == 0;
    const bool is_last = ++given_ == range_.pages;
    if (!page || !(is_first || is_last)) return page;
    return rows_of(std::move(*page), is_first ? range_.begin : 0,
                   is_last ? range_.end : UINT64_MAX);
  }

 private:
  Bytes rows_of(Bytes page, uint64_t begin, uint64_t end) const {
    auto kept = std::make_shared<std::string>();
    for (uint64_t first = 0; first < end && !page.view.empty();) {
      DataChunk all;
      all.Initialize(duckdb::Allocator::DefaultAllocator(), types_);
      decode_chunk(page, all);
      const uint64_t from = std::max(begin, first) - first;
      const uint64_t to = std::min<uint64_t>(end - first, all.size());
      first += all.size();
      if (from >= to) continue;
      DataChunk part;
      part.Initialize(duckdb::Allocator::DefaultAllocator(), types_);
      all.Slice(from, to - from);
      part.Append(all);
      encode_chunk(part, *kept);
    }
    return {*kept, kept};
  }

  std::unique_ptr<PageStream> pages_;
  RowRange range_;
  Types types_;
  uint64_t given_ = 0;
};

}  // namespace

RowRange RowRange::of(std::span<const uint32_t> page_rows, uint64_t from, uint64_t to) {
  RowRange range{.rows = to - from};
  for (uint64_t page = 0, first = 0; page < page_rows.size() && first < to;
       first += page_rows[page++]) {
    if (first + page_rows[page] <= from) continue;
    if (range.pages++ == 0) {
      range.first_page = page;
      range.begin = from - first;
    }
    range.end = std::min<uint64_t>(to - first, page_rows[page]);
  }
  return range;
}

std::unique_ptr<PageStream> trimmed(std::unique_ptr<PageStream> pages, RowRange range,
                                    Types types) {
  return std::make_unique<TrimmedPages>(std::move(pages), range, std::move(types));
}

}  // namespace scoter
