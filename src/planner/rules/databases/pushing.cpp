#include "planner/rules/databases/pushing.hpp"

namespace scoter {

const Pushed& Pushing::of(const Plan& node) {
  const auto [entry, is_new] = answers_.try_emplace(node);
  Pushed& answer = entry->second;
  if (!is_new) return answer;
  if (node->inputs.empty()) return answer = {scanned<ComputingTable>(*node) ? node : nullptr};
  if (node->as<Scan>() || node->as<Head>() || node->annotation<DearInSource>()) return answer;
  const Plan& first = of(node->inputs[0]).scan;
  const auto* table = first ? scanned<ComputingTable>(*first) : nullptr;
  if (!table) return answer;
  std::vector<Plan> scans;
  scans.reserve(node->inputs.size());
  for (const Plan& input : node->inputs) scans.push_back(of(input).scan);
  return answer = table->take_over(node, scans);
}

bool reads_a_source(const Plan& plan) {
  bool found = false;
  for_each_node(plan, [&](const Plan& node) { found = found || scanned<ComputingTable>(*node); });
  return found;
}

}  // namespace scoter
