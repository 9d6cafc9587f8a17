// Encoding is most of the work of a COPY, so each task encodes its own rows. The head joins the
// parts in order.
//
//   DuckDB COPY_TO_FILE        Join the parts
//     input               =>     Gather
//                                  Encode
//                                    input
#include "planner/rules/built_in.hpp"
#include "scoter/ranges.hpp"

namespace scoter {

Plan write_in_parts(const Plan& plan, const Snapshot& snapshot) {
  return transform_up(plan, [&](const Plan& node) {
    const auto* copy = node->as<Head>();
    if (!copy || !copy->in_parts) return node;
    const Plan& input = node->inputs[0];
    const bool is_spread = input->distribution.is_partitioned() || as_sorted_ranges(input);
    if (!is_spread || !is_large(input->bytes(), 2, snapshot)) return node;
    Write part = *copy->in_parts;
    JoinParts whole{std::exchange(part.folder, {}), part.format, copy->types};
    return make_node(std::move(whole), {gather(make_node(std::move(part), {input}))}, 1,
                     "one file has one writer");
  });
}

}  // namespace scoter
