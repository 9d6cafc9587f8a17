// Chains the functions of one window operator by their PARTITION BY, so that each link can be
// partitioned on its own keys. Those without one come last, because they need all rows in one task.
//
//   Window(f BY a, g BY b)       Window(g BY b)
//     input                =>      Window(f BY a)
//                                    input
#include "planner/rules/built_in.hpp"

namespace scoter {
namespace {

struct Link {
  Columns keys;
  Columns functions;
};

// A function joins a link whose keys are among its own: those already bring its rows together.
std::vector<Link> links_of(const Window& window) {
  Columns by_key_count = column_range(0, window.expressions.size());
  std::ranges::stable_sort(by_key_count, {}, [&](size_t function) {
    const size_t keys = partition_columns(*window.expressions[function]).size();
    return keys == 0 ? SIZE_MAX : keys;
  });
  std::vector<Link> links;
  for (const size_t function : by_key_count) {
    const Columns keys = partition_columns(*window.expressions[function]);
    auto link = std::ranges::find_if(
        links, [&](const Link& other) { return std::ranges::includes(keys, other.keys); });
    if (link == links.end()) link = links.insert(links.end(), Link{keys});
    link->functions.push_back(function);
  }
  return links;
}

}  // namespace

Plan split_windows(const Plan& plan, const Snapshot&) {
  return transform_up(plan, [](const Plan& node) {
    const auto* window = unplaced<Window>(node);
    if (!window) return node;
    const auto links = links_of(*window);
    // A link would shuffle away the order that a later one follows.
    const auto loses_order = [&](const Link& link) {
      return std::ranges::any_of(link.functions, [&](size_t function) {
        return follows_input_order(window->expressions[function]);
      });
    };
    if (links.size() < 2 || (links.back().keys.empty() && loses_order(links.back()))) return node;

    Plan chain = node->inputs[0];
    const size_t width = chain->types.size();
    Columns output = column_range(0, node->types.size());
    for (const auto& link : links) {
      Window part;
      for (const size_t function : link.functions) {
        output[width + function] = chain->types.size() + part.expressions.size();
        part.expressions.push_back(window->expressions[function]);
      }
      chain = make_node(std::move(part), {chain});
    }
    return select(chain, output);
  });
}

}  // namespace scoter
