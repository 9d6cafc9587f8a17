// A rule that merges each global aggregate in a tree of 16, 4, 2 and 1 tasks. The built-in rules
// still broadcast and shuffle the joins below it. Run it in a folder of TPC-H data.
#include <iostream>
#include <scoter/session.hpp>

namespace {

using namespace scoter;

Plan tree_reduction(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* whole = unplaced<Aggregate>(node);
    if (!whole || !whole->groups.empty() || !can_run_in_steps(*whole)) return node;
    Plan states = partial_step(node);
    states = merge_step(node, gather(states, {.input = 16, .output = 4}));
    states = merge_step(node, gather(states, {.output = 2}));
    return final_step(node, gather(states, {.output = 1}));
  });
}

}  // namespace

int main() try {
  Session session("2");  // two local workers
  session.execute("SET scoter_min_task_bytes = 0; SET scoter_broadcast_bytes = '10kB'");
  session.rules().insert_before("broadcast_join", "tree_reduction", tree_reduction);

  const DataFrame frame = session.sql(R"(
      SELECT count(*) AS items, avg(l_quantity) AS quantity, max(n_name) AS nation
      FROM 'lineitem.parquet'
      JOIN 'supplier.parquet' ON l_suppkey = s_suppkey
      JOIN 'nation.parquet' ON s_nationkey = n_nationkey)");
  std::cout << frame.explain() << frame.collect()->ToString();
  std::cout << session
                   .execute(
                       "SELECT stage, count(*) AS tasks FROM scoter_tasks() GROUP BY 1 ORDER BY 1")
                   ->ToString();
} catch (const std::exception& error) {
  std::cerr << duckdb::ErrorData(error).Message() << '\n';
  return 1;
}
