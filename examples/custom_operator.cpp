// A rule that puts operators of its own around every shuffle, to check that rows arrive unchanged.
// Run it in a folder of TPC-H data:  custom_operator libchecksum_operators.so [WORKERS]
#include <iostream>
#include <scoter/session.hpp>

namespace {

using namespace scoter;

Plan checksum_shuffles(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* exchange = node->as<Exchange>();
    if (!exchange || exchange->kind != Exchange::Kind::shuffle) return node;
    // Saying that these columns pass unchanged keeps the shuffle's keys valid above.
    const Columns all = column_range(0, node->types.size());
    Types with_checksum = node->types;
    with_checksum.emplace_back(LogicalTypeId::UBIGINT);
    const Plan sent = make_node(
        Custom{.name = "add_checksum", .types = with_checksum, .unchanged = all}, node->inputs);
    return make_node(Custom{.name = "verify_checksum", .types = node->types, .unchanged = all},
                     {with_inputs(node, {sent})});
  });
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() < 2) throw std::invalid_argument("usage: custom_operator LIBRARY [WORKERS]");
  Session session(words.size() > 2 ? words[2] : "2");
  session.load_operators(words[1]);
  session.execute("SET scoter_min_task_bytes = 0; SET scoter_broadcast_bytes = 0");
  session.rules().insert_after("shuffle", "checksum_shuffles", checksum_shuffles);

  const DataFrame frame = session.sql(R"(
      SELECT count(*) AS orders, max(c_name) AS name
      FROM 'orders.parquet' JOIN 'customer.parquet' ON o_custkey = c_custkey)");
  std::cout << frame.explain() << frame.collect()->ToString();
} catch (const std::exception& error) {
  std::cerr << duckdb::ErrorData(error).Message() << '\n';
  return 1;
}
