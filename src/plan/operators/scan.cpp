#include "plan/operators/usual_answers.hpp"
#include "scoter/table.hpp"

namespace scoter {
namespace {

Lineage scan_lineage(const Node& node, size_t column) {
  return {.maker = {std::get<Scan>(node.op).table.get(), column}};
}

Distribution scan_distribution(const Node& node, const std::vector<Distribution>&) {
  using Kind = Distribution::Kind;
  const auto& scan = std::get<Scan>(node.op);
  if (!scan.partitioned) return {};
  if (const auto key = scan.table->ranged_by()) return {Kind::hashed, {{*key}}};
  Distribution hashed{Kind::hashed};
  for (const auto& key : scan.table->hashed_by()) hashed.keys.push_back({key});
  return hashed.keys.empty() ? Distribution{Kind::arbitrary} : hashed;
}

Determinism determinism_of(const Table& table) {
  if (table.repeats_in_order()) return Determinism::rows_in_order;
  return table.repeats() ? Determinism::rows : Determinism::none;
}

Line scan_line(const Node& node, const std::vector<Names>&) {
  const auto& scan = std::get<Scan>(node.op);
  const auto names = scan.table->column_names();
  const auto key = scan.table->ranged_by();
  return {std::format("Scan {}{}", key ? "in ranges of " + names[key->column] + ": " : "",
                      scan.describe()),
          {names.begin(), names.end()}};
}

}  // namespace

std::string Scan::describe() const { return table->describe(); }

Answers answers_of(const Scan& op, const Node& node) {
  require_inputs(node, std::min<size_t>(node.inputs.size(), 1));
  if (!op.table) throw duckdb::InvalidInputException("a scan needs a table");
  return {
      .types = op.table->types(),
      .lineage = scan_lineage,
      .key_columns = {},
      .rows = Rows::about(most_input_rows(node)),
      .filtered = op.table->is_filtered(),
      .order = op.table->is_sorted() ? RowOrder::sorted : RowOrder::none,
      .missing = Missing(node.inputs.size()),
      .distribution = scan_distribution,
      .takes_any_rows = false,
      .works_by_bytes = false,
      .determinism = determinism_of(*op.table),
      .empty = Empty::never,
      .line = scan_line,
  };
}

}  // namespace scoter
