#include "execution/mappers/mappers.hpp"

#include <duckdb/parallel/meta_pipeline.hpp>
#include <duckdb/parallel/pipeline.hpp>

#include "execution/own_operator.hpp"
#include "plan/describe.hpp"

namespace scoter {
namespace {

using duckdb::PhysicalOperator;

struct Mapping final : duckdb::GlobalSinkState {
  DataChunk table;
  std::unique_ptr<Mapper> mapper;
};

class PhysicalMapper final : public PhysicalOperator {
 public:
  PhysicalMapper(duckdb::PhysicalPlan& plan, std::string name, Types own_types, MakeMapper make)
      : PhysicalOperator(plan, duckdb::PhysicalOperatorType::EXTENSION, std::move(own_types), 0),
        name_(std::move(name)),
        make_(std::move(make)) {}

  std::string GetName() const override { return name_; }
  bool ParallelOperator() const override { return true; }
  bool IsSink() const override { return children.size() > 1; }

  duckdb::vector<duckdb::const_reference<PhysicalOperator>> GetSources() const override {
    return children[0].get().GetSources();
  }

  void BuildPipelines(duckdb::Pipeline& current, duckdb::MetaPipeline& meta) override {
    op_state.reset();
    sink_state.reset();
    meta.GetState().AddPipelineOperator(current, *this);
    if (IsSink()) {
      meta.CreateChildMetaPipeline(current, *this).Build(children[1]);
    } else {
      auto mapping = make_uniq<Mapping>();
      mapping->mapper = make_(current.GetClientContext(), mapping->table);
      sink_state = std::move(mapping);
    }
    children[0].get().BuildPipelines(current, meta);
  }

  duckdb::unique_ptr<duckdb::GlobalSinkState> GetGlobalSinkState(
      ClientContext& context) const override {
    auto mapping = make_uniq<Mapping>();
    mapping->table.Initialize(context, children[1].get().types);
    return mapping;
  }

  duckdb::SinkResultType Sink(duckdb::ExecutionContext&, DataChunk& chunk,
                              duckdb::OperatorSinkInput& input) const override {
    input.global_state.Cast<Mapping>().table.Append(chunk, /*resize=*/true);
    return duckdb::SinkResultType::NEED_MORE_INPUT;
  }

  duckdb::SinkFinalizeType Finalize(duckdb::Pipeline&, duckdb::Event&, ClientContext& context,
                                    duckdb::OperatorSinkFinalizeInput& input) const override {
    auto& mapping = input.global_state.Cast<Mapping>();
    mapping.mapper = make_(context, mapping.table);
    return duckdb::SinkFinalizeType::READY;
  }

  duckdb::OperatorResultType Execute(duckdb::ExecutionContext&, DataChunk& input, DataChunk& output,
                                     duckdb::GlobalOperatorState&,
                                     duckdb::OperatorState&) const override {
    output.SetCardinality(input);
    if (input.size() > 0) sink_state->Cast<Mapping>().mapper->map(input, output);
    return duckdb::OperatorResultType::NEED_MORE_INPUT;
  }

 private:
  std::string name_;
  MakeMapper make_;
};

class RowAppender final : public Mapper {
 public:
  explicit RowAppender(DataChunk& row) : row_(row) {
    if (row.size() != 1)
      throw duckdb::InvalidInputException("there are %d rows to append, not one", row.size());
  }

  void map(DataChunk& input, DataChunk& output) const override {
    pass_on(input, output, input.ColumnCount());
    for (size_t i = 0; i < row_.ColumnCount(); ++i)
      duckdb::ConstantVector::Reference(output.data[input.ColumnCount() + i], row_.data[i], 0, 1);
  }

 private:
  DataChunk& row_;
};

}  // namespace

OwnedOperator lower_mapper(const Node& node, idx_t table_index, MakeMapper make) {
  const std::string name = "SCOTER_" + duckdb::StringUtil::Upper(name_of(node.op));
  return own_operator(name, node.types, table_index,
                      [name, types = node.types,
                       make = std::move(make)](duckdb::PhysicalPlanGenerator& planner) -> auto& {
                        return planner.Make<PhysicalMapper>(name, types, make);
                      });
}

MakeMapper row_appender() {
  return [](ClientContext&, DataChunk& row) { return std::make_unique<RowAppender>(row); };
}

void pass_on(DataChunk& input, DataChunk& output, size_t count) {
  for (size_t i = 0; i < count; ++i) output.data[i].Reference(input.data[i]);
}

}  // namespace scoter
