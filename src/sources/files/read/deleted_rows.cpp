#include "sources/files/read/deleted_rows.hpp"

#include <bit>
#include <duckdb/common/serializer/encoding_util.hpp>

namespace scoter {
namespace {

// The positions at which runs of deleted rows begin and end, in turn.
using Edges = std::vector<uint64_t>;

constexpr size_t kMostVarintBytes = 10;

void add_run(Edges& edges, uint64_t from, uint64_t to) {
  if (!edges.empty() && edges.back() == from) {
    edges.back() = to;
  } else if (from < to) {
    edges.push_back(from);
    edges.push_back(to);
  }
}

std::string as_differences(const Edges& edges) {
  std::vector<duckdb::data_t> bytes(edges.size() * kMostVarintBytes);
  duckdb::data_t* end = bytes.data();
  uint64_t last = 0;
  for (const uint64_t edge : edges)
    end += duckdb::EncodingUtil::EncodeUnsignedLEB128(end, edge - std::exchange(last, edge));
  return {bytes.data(), end};
}

// A string's closing zero ends the last number, whatever its bytes are.
void add_differences(const std::string& bytes, Edges& edges) {
  uint64_t edge = 0;
  for (size_t at = 0; at < bytes.size();) {
    uint64_t difference = 0;
    at += duckdb::EncodingUtil::DecodeUnsignedLEB128(duckdb::const_data_ptr_cast(&bytes[at]),
                                                     difference);
    edges.push_back(edge += difference);
  }
}

class DeletedRuns final : public duckdb::DeleteFilter {
 public:
  explicit DeletedRuns(Edges edges) : edges_(std::move(edges)) {}

  idx_t Filter(duckdb::row_t start, idx_t count, duckdb::SelectionVector& kept) override {
    const auto first = static_cast<uint64_t>(start);
    auto next = static_cast<size_t>(std::ranges::upper_bound(edges_, first) - edges_.begin());
    const auto end_of_run = [&] {
      return next < edges_.size() ? std::min<uint64_t>(edges_[next] - first, count) : count;
    };
    if (next % 2 == 0 && end_of_run() == count) return count;
    kept.Initialize(STANDARD_VECTOR_SIZE);
    duckdb::sel_t* to = kept.data();
    for (idx_t row = 0; row < count; ++next) {
      const idx_t end = end_of_run();
      if (next % 2 == 0) {
        std::iota(to, to + (end - row), static_cast<duckdb::sel_t>(row));
        to += end - row;
      }
      row = end;
    }
    return static_cast<idx_t>(to - kept.data());
  }

 private:
  Edges edges_;
};

}  // namespace

std::string deleted_by(duckdb::DeleteFilter& filter, uint64_t first, uint64_t rows) {
  Edges edges;
  for (uint64_t start = first; start < first + rows; start += STANDARD_VECTOR_SIZE) {
    const idx_t count = std::min<uint64_t>(STANDARD_VECTOR_SIZE, first + rows - start);
    duckdb::SelectionVector kept;
    const idx_t left = filter.Filter(static_cast<duckdb::row_t>(start), count, kept);
    idx_t next = kept.IsSet() ? 0 : left;
    // A kept row lies further behind its place after each deleted one.
    const auto places = std::views::iota(idx_t{0}, kept.IsSet() ? left : 0);
    for (auto place = places.begin(); place != places.end();) {
      const idx_t deleted = kept.get_index(*place) - *place;
      add_run(edges, start + next, start + *place + deleted);
      place = std::ranges::partition_point(
          place, places.end(), [&](idx_t own) { return kept.get_index(own) - own == deleted; });
      next = static_cast<idx_t>(place - places.begin()) + deleted;
    }
    add_run(edges, start + next, start + count);
  }
  return as_differences(edges);
}

std::string deleted_among(std::span<const uint64_t> marks, uint64_t first, uint64_t rows) {
  constexpr uint64_t kBits = 64;
  Edges edges;
  for (uint64_t word = first / kBits; word * kBits < first + rows; ++word) {
    for (uint64_t bits = marks[word]; bits != 0; bits &= bits - 1) {
      const uint64_t row = (word * kBits) + static_cast<uint64_t>(std::countr_zero(bits));
      if (first <= row && row < first + rows) add_run(edges, row, row + 1);
    }
  }
  return as_differences(edges);
}

duckdb::unique_ptr<duckdb::DeleteFilter> filter_for_deleted(std::span<const std::string> parts) {
  Edges edges;
  for (const std::string& part : parts) add_differences(part, edges);
  if (edges.size() % 2 != 0 || !std::ranges::is_sorted(edges))
    throw duckdb::InvalidInputException("refused deleted rows that are out of order");
  return edges.empty() ? nullptr : make_uniq<DeletedRuns>(std::move(edges));
}

}  // namespace scoter
