#include "execution/mappers/mappers.hpp"
#include "plan/quantiles.hpp"

namespace scoter {
namespace {

class QuantilePicker final : public Mapper {
 public:
  explicit QuantilePicker(Expr call) : call_(std::move(call)) {}

  void map(DataChunk& input, DataChunk& output) const override {
    const size_t groups = output.ColumnCount() - 1;
    pass_on(input, output, groups);
    for (idx_t row = 0; row < input.size(); ++row) {
      const Value count = input.GetValue(groups, row);
      output.SetValue(groups, row,
                      count.IsNull()
                          ? Value(type_of(*call_))
                          : pick(count.GetValue<uint64_t>(), input.GetValue(groups + 1, row),
                                 input.GetValue(groups + 2, row)));
    }
  }

 private:
  Value pick(uint64_t count, const Value& values, const Value& ends) const {
    std::map<uint64_t, Value> by_end;
    for (const Value& end : duckdb::ListValue::GetChildren(ends))
      by_end.emplace(end.GetValue<uint64_t>(),
                     duckdb::ListValue::GetChildren(values)[by_end.size()]);
    return quantiles_from(*call_, count, [&](uint64_t place) {
      const auto found = by_end.upper_bound(place);
      if (found == by_end.end())
        throw duckdb::InvalidInputException("Scoter lost a value of a quantile");
      return found->second;
    });
  }

  Expr call_;
};

}  // namespace

MakeMapper quantile_picker(const PickQuantiles& pick) {
  return [call = pick.of.aggregates[0]](ClientContext&, DataChunk&) {
    return std::make_unique<QuantilePicker>(call);
  };
}

}  // namespace scoter
