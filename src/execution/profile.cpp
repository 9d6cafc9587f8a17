#include "execution/profile.hpp"

#include <duckdb/main/query_profiler.hpp>

namespace scoter {
namespace {

using duckdb::MetricType;

// Not all that DuckDB shows: the name of a file may be a URL with a signature.
constexpr std::array kDetails = std::to_array<std::string_view>(
    {"Stage", "Join Type", "Conditions", "Filters", "Expression", "Aggregates", "Order By"});

template <class T>
T metric(const duckdb::ProfilingInfo& info, MetricType type) {
  const auto found = info.metrics.find(type);
  return found == info.metrics.end() ? T() : found->second.GetValue<T>();
}

std::string detail_of(const duckdb::ProfilingInfo& info) {
  const auto extra = info.metrics.find(MetricType::EXTRA_INFO);
  if (extra == info.metrics.end() || extra->second.type().id() != LogicalTypeId::MAP) return {};
  std::string detail;
  for (const Value& entry : duckdb::MapValue::GetChildren(extra->second)) {
    const auto& pair = duckdb::StructValue::GetChildren(entry);
    if (std::ranges::count(kDetails, pair[0].ToString()) == 0 || pair[1].ToString().empty())
      continue;
    detail +=
        (detail.empty() ? "" : " ") + duckdb::StringUtil::Replace(pair[1].ToString(), "\n", ", ");
  }
  return detail;
}

void add(duckdb::ProfilingNode& node, size_t depth, std::vector<OperatorProfile>& operators) {
  const auto& info = node.GetProfilingInfo();
  auto name = metric<std::string>(info, MetricType::OPERATOR_NAME);
  duckdb::StringUtil::Trim(name);
  if (!name.empty()) {
    operators.push_back({depth++, std::move(name), detail_of(info),
                         metric<uint64_t>(info, MetricType::OPERATOR_CARDINALITY),
                         metric<uint64_t>(info, MetricType::RESULT_SET_SIZE),
                         metric<double>(info, MetricType::OPERATOR_TIMING)});
  }
  for (idx_t i = 0; i < node.GetChildCount(); ++i) add(*node.GetChild(i), depth, operators);
}

}  // namespace

void start_profiling(ClientContext& context) {
  context.config.enable_profiler = true;
  context.config.emit_profiler_output = false;
}

std::vector<OperatorProfile> profile_of(ClientContext& context) {
  std::vector<OperatorProfile> operators;
  duckdb::QueryProfiler::Get(context).GetRootUnderLock(
      [&](duckdb::optional_ptr<duckdb::ProfilingNode> root) {
        if (root) add(*root, 0, operators);
      });
  return operators;
}

}  // namespace scoter
