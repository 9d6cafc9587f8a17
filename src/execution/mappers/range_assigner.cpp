#include <duckdb/function/create_sort_key.hpp>

#include "execution/mappers/mappers.hpp"
#include "plan/plain_keys.hpp"
#include "plan/sort_keys.hpp"

namespace scoter {
namespace {

std::string_view partition_of(const Splitter& splitter) {
  return std::string_view(splitter.key).substr(0, splitter.partition_bytes);
}

// Sort keys are dear, and an integer that comes first settles most rows by itself.
class FirstKeys {
 public:
  FirstKeys(const SortKey& key, const LogicalType& type, std::span<const Splitter> splitters)
      : column_(key.column), flip_(key.direction == duckdb::OrderType::DESCENDING ? -1 : 0) {
    for (const Splitter& splitter : splitters) {
      Vector one(type, 1);
      duckdb::CreateSortKeyHelpers::DecodeSortKey(duckdb::string_t(splitter.key), one, 0,
                                                  {key.direction, key.nulls});
      if (duckdb::FlatVector::IsNull(one, 0)) {
        nulls_before_ += key.nulls == duckdb::OrderByNullType::NULLS_FIRST ? 1 : 0;
      } else {
        read_integers(one, {&bounds_.emplace_back(), 1});
        bounds_.back() ^= flip_;
      }
    }
  }

  // Leaves in `open` the rows that are NULL or tie with a bound, and gives their count.
  idx_t settle(DataChunk& input, int32_t* ranges, duckdb::SelectionVector& open) const {
    Vector keys(input.data[column_]);
    keys.Flatten(input.size());
    std::vector<int64_t> numbers(input.size());
    read_integers(keys, numbers);
    const auto& validity = duckdb::FlatVector::Validity(keys);
    idx_t count = 0;
    for (idx_t row = 0; row < numbers.size(); ++row) {
      const int64_t number = numbers[row] ^ flip_;
      const size_t passed = count_at_most(bounds_, number);
      ranges[row] = static_cast<int32_t>(nulls_before_ + passed);
      const bool ties = !bounds_.empty() && bounds_[std::max<size_t>(passed, 1) - 1] == number;
      if (ties || !validity.RowIsValid(row)) open.set_index(count++, row);
    }
    return count;
  }

 private:
  size_t column_;
  int64_t flip_;  // of all bits, which reverses the order
  size_t nulls_before_ = 0;
  std::vector<int64_t> bounds_;
};

class RangeAssigner final : public Mapper {
 public:
  RangeAssigner(AssignRanges ranges, const Types& types, std::span<const Splitter> splitters,
                size_t task, double position)
      : ranges_(std::move(ranges)),
        splitters_(splitters),
        task_(static_cast<int32_t>(task)),
        position_(ranges_.keeps_ties ? 1 : position) {
    for (size_t i = 0; i < splitters.size(); ++i) {
      const bool goes_on = i > 0 && partition_of(splitters[i]) == partition_of(splitters[i - 1]);
      cuts_.push_back(goes_on ? cuts_.back() : static_cast<int32_t>(i));
    }
    if (!ranges_.keys.empty() && is_integer_key(types[ranges_.keys[0].column]))
      first_keys_.emplace(ranges_.keys[0], types[ranges_.keys[0].column], splitters);
  }

  void map(DataChunk& input, DataChunk& output) const override {
    const size_t width = input.ColumnCount();
    pass_on(input, output, width);
    if (ranges_.partition_keys == 0) output.data[width + 1].Reference(Value::INTEGER(0));
    if (ranges_.keys.empty()) {
      output.data[width].Reference(Value::INTEGER(task_));
      return;
    }
    auto* ranges = duckdb::FlatVector::GetData<int32_t>(output.data[width]);
    auto* cuts = duckdb::FlatVector::GetData<int32_t>(output.data[width + 1]);
    DataChunk rest;
    rest.InitializeEmpty(input.GetTypes());
    rest.Reference(input);
    duckdb::SelectionVector open;
    if (first_keys_) {
      open.Initialize(input.size());
      const idx_t count = first_keys_->settle(input, ranges, open);
      if (ranges_.partition_keys > 0) std::fill_n(cuts, input.size(), -1);
      if (count == 0) return;
      if (count < input.size()) rest.Slice(open, count);
    }
    Vector keys = sort_keys_of(rest, ranges_.keys);
    const auto* texts = duckdb::FlatVector::GetData<duckdb::string_t>(keys);
    for (idx_t i = 0; i < rest.size(); ++i) {
      const idx_t row = open.get_index(i);
      const std::string_view key(texts[i].GetData(), texts[i].GetSize());
      const size_t range = range_of(key);
      ranges[row] = static_cast<int32_t>(range);
      if (ranges_.partition_keys > 0) cuts[row] = cut_of(key, range);
    }
  }

 private:
  size_t range_of(std::string_view key) const {
    const auto after = std::ranges::partition_point(splitters_, [&](const Splitter& splitter) {
      const int order = key.compare(splitter.key);
      return order > 0 || (order == 0 && position_ >= splitter.position);
    });
    return static_cast<size_t>(after - splitters_.begin());
  }

  // Only the first and the last partition of a range can go on in another.
  int32_t cut_of(std::string_view key, size_t range) const {
    for (const size_t bound : {range - 1, range}) {
      if (bound < splitters_.size() && splitters_[bound].partition_bytes > 0 &&
          key.starts_with(partition_of(splitters_[bound])))
        return cuts_[bound];
    }
    return -1;
  }

  AssignRanges ranges_;
  std::span<const Splitter> splitters_;
  int32_t task_;
  double position_;
  std::vector<int32_t> cuts_;  // for each splitter, the first that lies in the same partition
  std::optional<FirstKeys> first_keys_;
};

}  // namespace

MakeMapper range_assigner(const AssignRanges& ranges, const Types& types,
                          std::span<const Splitter> splitters, size_t task, double position) {
  return [=](ClientContext&, DataChunk&) {
    return std::make_unique<RangeAssigner>(ranges, types, splitters, task, position);
  };
}

}  // namespace scoter
