// Operators that say how they need their rows.
#include "harness/session_fixture.hpp"

namespace scoter {
namespace {

// Holds all rows, and gives them with the first column replaced by their place among those that
// agree on the second.
class Numbering final : public Processor {
 public:
  explicit Numbering(Types types) : types_(std::move(types)) {}

  void begin(const TaskContext& task) override { held_ = task.row_store(types_); }

  bool process(DataChunk& input, DataChunk& /*output*/) override {
    held_->Append(input);
    return false;
  }

  bool finish(DataChunk& output) override {
    if (next_ == held_->ChunkCount()) return false;
    held_->FetchChunk(next_++, output);
    for (idx_t row = 0; row < output.size(); ++row)
      output.SetValue(0, row, Value::BIGINT(++counts_[output.GetValue(1, row).ToString()]));
    return true;
  }

 private:
  Types types_;
  std::unique_ptr<duckdb::ColumnDataCollection> held_;
  idx_t next_ = 0;
  std::map<std::string, int64_t> counts_;
};

class Needs : public SessionFixture {
 protected:
  Needs() : SessionFixture("in-process:3") {
    session_.add_operator("numbering", [](const Custom&, const Types& types) {
      return std::make_unique<Numbering>(types);
    });
    session_.execute("SET threads = 4");
  }

  // Above the whole query, whose columns are a place for the number, a group, and one more.
  DataFrame numbered(const std::string& sql, std::vector<Custom> chain) {
    session_.rules().insert_before("interleave_union", "number",
                                   [chain = std::move(chain)](const Plan& plan, const Snapshot&) {
                                     Plan all = plan;
                                     for (Custom own : chain) {
                                       own.name = "numbering";
                                       own.types = plan->types;
                                       own.unchanged = {1, 2};
                                       all = make_node(std::move(own), {all});
                                     }
                                     return all;
                                   });
    DataFrame frame = session_.sql(sql);
    session_.rules().remove("number");
    return frame;
  }

  void expect_rows(const DataFrame& frame, const std::string& sql) {
    EXPECT_THAT(rows_of(frame.collect()),
                testing::UnorderedElementsAreArray(rows_of(plain_.execute(sql))));
  }

  static Custom by_group() {
    return {.partitioned_by = Columns{1}, .sorted_by = {{2, duckdb::OrderType::DESCENDING}}};
  }
};

constexpr const char* kIds = "SELECT id + 0 AS n, k, id FROM a";
constexpr const char* kRanks =
    "SELECT row_number() OVER (PARTITION BY k ORDER BY id DESC), k, id FROM a";

TEST_F(Needs, PartitionedAndSorted) {
  const DataFrame frame = numbered(kIds, {by_group()});
  expect_rows(frame, kRanks);
  EXPECT_THAT(task_counts(), ElementsAre("3", "3"));
  EXPECT_THAT(frame.explain(), HasSubstr("Custom numbering by k sorted by id DESC"));
}

TEST_F(Needs, WhatOneKeepsServesTheNext) {
  expect_rows(numbered(kIds, {by_group(), by_group()}), kRanks);
  EXPECT_THAT(task_counts(), ElementsAre("3", "3"));
  Custom other = by_group();
  other.sorted_by = {{2}};
  expect_rows(numbered(kIds, {other, by_group()}), kRanks);
}

TEST_F(Needs, OneProcessorGetsAllInputsOfAUnion) {
  const DataFrame frame =
      numbered("SELECT id + 0, k, 1 FROM a UNION ALL SELECT id + 0, k, 1 FROM b",
               {{.partitioned_by = Columns()}});
  expect_rows(frame,
              "SELECT row_number() OVER (PARTITION BY k), k, 1 FROM "
              "(SELECT k FROM a UNION ALL SELECT k FROM b)");
}

TEST_F(Needs, SortingLosesAnOrderByAndIsRefusedAboveOne) {
  EXPECT_THAT(
      error_of([&] { numbered(std::string(kIds) + " ORDER BY k", {by_group()}).collect(); }),
      HasSubstr("lost the order"));
  EXPECT_THAT(error_of([&] { numbered(kIds, {{.sorted_by = {{3}}}}).collect(); }),
              HasSubstr("reads column 3"));
}

}  // namespace
}  // namespace scoter
