#include "plan/wire.hpp"

#include <cmath>

#include "base/archive.hpp"
#include "base/version.hpp"
#include "plan/checks.hpp"

namespace scoter {
namespace {

void write_node(Encoder& out, const Node& node) {
  out.write(node.op.index());
  std::visit(Cases{[&](const Scan& scan) {
                     out.write(scan.table->format());
                     out.write(scan.table->encode_shared());
                   },
                   [&](const Head&) {
                     throw duckdb::InvalidInputException("an operator of the head can't be sent");
                   },
                   [&](const auto& op) { out.write(op); }},
             node.op);
  out.write(node.rows);
  out.write(node.inputs.size());
  for (const auto& input : node.inputs) write_node(out, *input);
}

void add_splits(const Node& node, size_t task, size_t tasks, Splits& splits) {
  if (const auto* scan = node.as<Scan>()) splits.push_back(scan->table->encode_split(task, tasks));
  for (const auto& input : node.inputs) add_splits(*input, task, tasks, splits);
}

// Reads the table of each scan in turn.
using NextTable = std::function<std::shared_ptr<const Table>()>;

template <size_t Index = 0>
Operator read_operator(Decoder& in, size_t index, const NextTable& tables) {
  if constexpr (Index == std::variant_size_v<Operator>) {
    throw duckdb::InvalidInputException("refused a fragment that holds an unknown operator");
  } else {
    using Op = std::variant_alternative_t<Index, Operator>;
    if (index != Index) return read_operator<Index + 1>(in, index, tables);
    if constexpr (std::same_as<Op, Exchange> || std::same_as<Op, Shared> ||
                  std::same_as<Op, Repartition> || std::same_as<Op, Head> ||
                  std::same_as<Op, JoinParts> || std::same_as<Op, Recursion> ||
                  std::same_as<Op, LastRows>) {
      throw duckdb::InvalidInputException(
          "refused a fragment that holds an Exchange: only the head resolves those");
    } else if constexpr (std::same_as<Op, Scan>) {
      return Scan{tables()};
    } else {
      return in.read<Op>();
    }
  }
}

// DuckDB refuses plans that are 1,000 operators deep, and lifting adds a few for each.
constexpr size_t kMostDepth = 4000;

Plan read_node(Decoder& in, const NextTable& tables, size_t depth) {
  if (depth > kMostDepth)
    throw duckdb::InvalidInputException("refused a fragment that is more than %d operators deep",
                                        kMostDepth);
  auto op = read_operator(in, in.read<size_t>(), tables);
  const auto rows = in.read<double>();
  if (std::isnan(rows) || rows < 0)
    throw duckdb::InvalidInputException("refused a fragment that is damaged");
  std::vector<Plan> inputs;
  for (auto left = in.read_count(); left > 0; --left)
    inputs.push_back(read_node(in, tables, depth + 1));
  Plan node = make_node(std::move(op), std::move(inputs), rows);
  check_columns_exist(*node);
  return node;
}

}  // namespace

std::string encode_fragment(const Plan& fragment) {
  Encoder out;
  out.write(wire_version());
  write_node(out, *fragment);
  return out.take();
}

Splits encode_splits(const Plan& fragment, size_t task, size_t tasks) {
  Splits splits;
  add_splits(*fragment, task, tasks, splits);
  return splits;
}

Plan decode_fragment(std::string_view bytes, std::span<const std::string> splits,
                     ClientContext& context, const FindDecoder& decoders) {
  Decoder in(bytes, &context);
  if (const auto version = in.read<std::string>(); version != wire_version()) {
    throw duckdb::InvalidInputException("refused a fragment from %s, because this is %s", version,
                                        wire_version());
  }
  size_t used = 0;
  const NextTable next = [&] {
    if (used == splits.size())
      throw duckdb::InvalidInputException("refused a task that lacks its share of a scan");
    const auto format = in.read<std::string>();
    auto table = decoders(format)(in.read<std::string>(), splits[used++]);
    if (!table) throw duckdb::InvalidInputException("The decoder of '%s' gave null", format);
    return table;
  };
  return read_node(in, next, 0);
}

}  // namespace scoter
