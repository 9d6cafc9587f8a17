// Two rules that talk through an annotation. The first marks the scans of a table that we know to
// be small, and the second broadcasts a marked join side. Run it in a folder of TPC-H data.
#include <iostream>
#include <scoter/session.hpp>

namespace {

using namespace scoter;

struct KnownSmall {
  std::string why;
};

Plan mark_customers(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* scan = node->as<Scan>();
    if (!scan || !scan->describe().starts_with("customer.parquet")) return node;
    return annotate(node, KnownSmall{"a dimension table"}, "known small");
  });
}

bool is_known_small(const Plan& node) {
  return node->annotation<KnownSmall>() ||
         ((node->as<Project>() || node->as<Filter>()) && is_known_small(node->inputs[0]));
}

Plan broadcast_marked(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* join = unplaced<Join>(node);
    for (const size_t side : {1U, 0U}) {
      if (!join || !can_broadcast(*join, side) || !is_known_small(node->inputs[side])) continue;
      auto inputs = node->inputs;
      inputs[side] = broadcast(inputs[side]);
      return with_inputs(node, inputs);
    }
    return node;
  });
}

}  // namespace

int main() try {
  Session session("in-process:3");  // no processes or sockets, so a debugger sees everything
  session.execute("SET scoter_min_task_bytes = 0; SET scoter_broadcast_bytes = 0");
  session.rules().insert_before("broadcast_join", "mark_customers", mark_customers);
  session.rules().insert_after("mark_customers", "broadcast_marked", broadcast_marked);

  const DataFrame frame = session.sql(R"(
      SELECT c_mktsegment, count(*) AS orders
      FROM 'orders.parquet' JOIN 'customer.parquet' ON o_custkey = c_custkey
      GROUP BY 1 ORDER BY 1)");
  std::cout << frame.explain(DataFrame::Detail::each_rule) << frame.collect()->ToString();
} catch (const std::exception& error) {
  std::cerr << duckdb::ErrorData(error).Message() << '\n';
  return 1;
}
