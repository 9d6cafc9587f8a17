// A library of two operators: one appends a hash of each row, the other checks and drops it.
// Workers load it with `scoter worker --operators`. custom_operator.cpp places them.
#include <scoter/custom_operators.hpp>

namespace {

using namespace scoter;

class AddChecksum final : public Processor {
 public:
  bool process(DataChunk& input, DataChunk& output) override {
    for (size_t i = 0; i < input.ColumnCount(); ++i) output.data[i].Reference(input.data[i]);
    input.Hash(output.data.back());
    output.SetCardinality(input);
    return false;
  }
};

class VerifyChecksum final : public Processor {
 public:
  bool process(DataChunk& input, DataChunk& output) override {
    for (size_t i = 0; i < output.ColumnCount(); ++i) output.data[i].Reference(input.data[i]);
    output.SetCardinality(input);
    Vector found(LogicalTypeId::UBIGINT);
    output.Hash(found);
    for (idx_t row = 0; row < input.size(); ++row) {
      if (found.GetValue(row) != input.data.back().GetValue(row)) {
        throw duckdb::IOException("A row changed on its way");
      }
    }
    return false;
  }
};

}  // namespace

extern "C" void scoter_operators(Operators& operators) {
  operators.add("add_checksum",
                [](const Custom&, const Types&) { return std::make_unique<AddChecksum>(); });
  operators.add("verify_checksum",
                [](const Custom&, const Types&) { return std::make_unique<VerifyChecksum>(); });
}
