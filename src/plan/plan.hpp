#pragma once

#include "plan/operators.hpp"

namespace scoter {

/// How an operator's rows lie across the tasks of its stage.
struct Distribution {
  enum class Kind : uint8_t { single, arbitrary, hashed, replicated };

  Kind kind = Kind::single;
  /// For each hash key, in order, the columns that hold its value. A join adds equal columns.
  std::vector<Columns> keys;

  bool is_single() const { return kind == Kind::single; }
  bool is_replicated() const { return kind == Kind::replicated; }
  bool is_partitioned() const { return kind == Kind::arbitrary || kind == Kind::hashed; }
};

struct Node;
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

  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&op);
  }
  bool on_head() const { return !head_reason.empty(); }
  double bytes() const;
};

/// Makes a node. Without `rows` it takes an estimate from the inputs.
Plan make_node(Operator op, std::vector<Plan> inputs, std::optional<double> rows = {},
               std::string head_reason = {});

Plan with_inputs(const Plan& node, std::vector<Plan> inputs);

/// These columns of `input`, in this order.
Plan select(Plan input, const Columns& columns);

/// `input`, computed once for all who read the result.
Plan shared(Plan input);

/// Rebuilds a plan from the leaves up. `rewrite` gets each node with its inputs already rewritten,
/// and may take the node as it was before as a second argument. A shared node is rewritten once.
Plan transform_up(const Plan& plan, const std::function<Plan(const Plan&, const Plan&)>& rewrite);
Plan transform_up(const Plan& plan, const std::function<Plan(const Plan&)>& rewrite);

/// Calls `visit` once for each node, inputs first.
void for_each_node(const Plan& plan, const std::function<void(const Plan&)>& visit);

}  // namespace scoter
