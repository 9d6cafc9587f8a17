#include "execution/mappers/mappers.hpp"
#include "plan/sort_keys.hpp"

namespace scoter {
namespace {

std::string_view partition_of(const Splitter& splitter) {
  return std::string_view(splitter.key).substr(0, splitter.partition_bytes);
}

class RangeAssigner final : public Mapper {
 public:
  RangeAssigner(AssignRanges ranges, std::span<const Splitter> splitters, size_t task,
                double position)
      : ranges_(std::move(ranges)),
        splitters_(splitters),
        task_(static_cast<int32_t>(task)),
        position_(ranges_.keeps_ties ? 1 : position) {
    for (size_t i = 0; i < splitters.size(); ++i) {
      const bool goes_on = i > 0 && partition_of(splitters[i]) == partition_of(splitters[i - 1]);
      cuts_.push_back(goes_on ? cuts_.back() : static_cast<int32_t>(i));
    }
  }

  void map(DataChunk& input, DataChunk& output) const override {
    const size_t width = input.ColumnCount();
    pass_on(input, output, width);
    if (ranges_.partition_keys == 0) output.data[width + 1].Reference(Value::INTEGER(0));
    if (ranges_.keys.empty()) {
      output.data[width].Reference(Value::INTEGER(task_));
      return;
    }
    Vector keys = sort_keys_of(input, ranges_.keys);
    const auto* texts = duckdb::FlatVector::GetData<duckdb::string_t>(keys);
    auto* ranges = duckdb::FlatVector::GetData<int32_t>(output.data[width]);
    auto* cuts = duckdb::FlatVector::GetData<int32_t>(output.data[width + 1]);
    for (idx_t row = 0; row < input.size(); ++row) {
      const std::string_view key(texts[row].GetData(), texts[row].GetSize());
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
};

}  // namespace

MakeMapper range_assigner(const AssignRanges& ranges, std::span<const Splitter> splitters,
                          size_t task, double position) {
  return [=](ClientContext&, DataChunk&) {
    return std::make_unique<RangeAssigner>(ranges, splitters, task, position);
  };
}

}  // namespace scoter
