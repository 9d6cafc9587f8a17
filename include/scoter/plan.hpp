// The plan: an immutable tree of operators, which rules turn into another.
#pragma once

#include <any>

#include "scoter/operators.hpp"

namespace scoter {

/// How an operator's rows lie across the tasks of its stage.
struct Distribution {
  enum class Kind : uint8_t { single, arbitrary, hashed, replicated };

  /// A column from which a hash key's value follows.
  struct Holder {
    size_t column = 0;
    Recoding recoding;

    bool operator==(const Holder&) const = default;
  };

  Kind kind = Kind::single;
  /// For each hash key, in order, the columns that hold its value. A join adds equal columns.
  std::vector<std::vector<Holder>> keys;

  /// Whether one task has all rows.
  bool is_single() const { return kind == Kind::single; }
  /// Whether every task has all rows.
  bool is_replicated() const { return kind == Kind::replicated; }
  /// Whether each row is in one task among several.
  bool is_partitioned() const { return kind == Kind::arbitrary || kind == Kind::hashed; }
};

/// A value that one rule leaves on a node for a later one.
struct Annotation {
  std::any value;
  std::string text;  // what EXPLAIN shows
};

/// How far an operator's rows come in the order of an ORDER BY at or below it.
enum class RowOrder : uint8_t {
  none,
  in_parts,  // they may show it, as after a union of sorted inputs
  sorted,    // in each task
};

struct Node;
struct OperatorTraits;
/// A node, with all below it.
using Plan = std::shared_ptr<const Node>;

/// One operator with its inputs. Nodes never change, so plans share them freely.
struct Node {
  Operator op;
  std::vector<Plan> inputs;
  Types types;
  /// The distribution once the exchanges that are still missing have been placed.
  Distribution distribution;
  double rows = 0;          // an estimate
  bool filtered = false;    // whether anything at or below this node drops rows by a condition
  std::string head_reason;  // why only the head can run this node; empty if any worker can
  std::vector<std::shared_ptr<const Annotation>> annotations;
  RowOrder order = RowOrder::none;
  std::shared_ptr<const OperatorTraits> traits;  // internal

  /// The operator, or null if it isn't an `Op`.
  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&op);
  }
  /// The last annotation of type `T`, or null.
  template <class T>
  const T* annotation() const {
    for (const auto& own : std::views::reverse(annotations)) {
      if (const auto* value = std::any_cast<T>(&own->value)) return value;
    }
    return nullptr;
  }
  /// Whether only the head can run this node.
  bool on_head() const { return !head_reason.empty(); }
  /// An estimate of the output's size.
  double bytes() const;
};

/// Where the values of an output column come from.
struct Lineage {
  /// Internal. What computes them: an expression, a table, or the number of a Head. Rules copy
  /// operators, but share these.
  using Maker = std::pair<std::variant<const void*, size_t>, size_t>;

  std::optional<size_t> input;  // that has them
  size_t column = 0;            // of that input
  std::optional<Recode> step;   // that changes them on the way
  Maker maker;                  // none if they pass as they are, or if it has no identity
  bool is_mixed = false;        // with the NULLs of a grouping set, or another input's values
  /// Whether dropping the input's rows with some value drops just the output's rows with it.
  bool takes_filters = false;
};

Lineage lineage_of(const Node& node, size_t column);
/// Whether the node is a projection that computes nothing that the user wrote.
bool only_picks_columns(const Node& node);

/// Whether two plans have the same operators, tables, estimates and texts of annotations. Head
/// nodes compare by a hash of what DuckDB shows of them.
bool operator==(const Node& left, const Node& right);

/// All of a plan as JSON, but of its tables only what they tell, and of annotations their texts.
/// Throws if it writes to a URL with a query, which may hold a key.
std::string to_json(const Plan& plan);
/// A plan that equals the one that gave `json`. `context` finds its functions. Its scans can be
/// read only if `tables` has a scan of the same table.
Plan plan_from_json(const std::string& json, ClientContext& context, const Plan& tables = nullptr);

/// Makes a node. Without `rows` it takes an estimate from the inputs.
Plan make_node(Operator op, std::vector<Plan> inputs, std::optional<double> rows = {},
               std::string head_reason = {});
/// The same operator and annotations, over other inputs.
Plan with_inputs(const Plan& node, std::vector<Plan> inputs);
/// The same node with one more annotation. It passes on to whatever replaces the node.
Plan annotate(const Plan& node, std::any value, std::string text);
/// These columns of `input`, in this order.
Plan select(Plan input, const Columns& columns);
/// `input`, computed once for all who read the result.
Plan shared(Plan input);

/// Rebuilds a plan from the leaves up. `rewrite` gets each node with its inputs already rewritten,
/// and must give one with the same columns. A shared node is rewritten once.
Plan transform_up(const Plan& plan, const std::function<Plan(const Plan&)>& rewrite);
/// The same, where `rewrite` also takes the node as it was before.
Plan transform_up(const Plan& plan, const std::function<Plan(const Plan&, const Plan&)>& rewrite);
/// Calls `visit` once for each node, inputs first.
void for_each_node(const Plan& plan, const std::function<void(const Plan&)>& visit);

}  // namespace scoter

template <>
struct std::hash<scoter::Node> {
  size_t operator()(const scoter::Node& node) const;
};
