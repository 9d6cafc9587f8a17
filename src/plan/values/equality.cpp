// Plans compare field by field, so a new field needs no change here.
#include "base/archive.hpp"
#include "plan/values/table_facts.hpp"

namespace scoter {
namespace {

template <class T>
bool same(const T& left, const T& right);

bool same_pointee(const Table& left, const Table& right) {
  return are_the_same(TableFacts::of(left), TableFacts::of(right));
}

// Some of DuckDB's functions equal nothing, not even their own copy.
bool same_pointee(const Expression& left, const Expression& right) {
  return left.Equals(right) || encode(left) == encode(right);
}

bool same_pointee(const duckdb::BaseStatistics& left, const duckdb::BaseStatistics& right) {
  return left.ToString() == right.ToString();
}

bool same_pointee(const Annotation& left, const Annotation& right) {
  return left.text == right.text;
}

bool same_pointee(const auto& left, const auto& right) { return same(left, right); }

template <class T>
bool same(const T& left, const T& right) {
  if constexpr (std::same_as<T, Value>) {
    return left.type() == right.type() && Value::NotDistinctFrom(left, right);
  } else if constexpr (std::is_scalar_v<T> || std::same_as<T, std::string> || DuckDbObject<T>) {
    return left == right;
  } else if constexpr (requires { typename T::element_type; }) {
    return left == right || (left && right && same_pointee(*left, *right));
  } else if constexpr (Optional<T>) {
    return left && right ? same(*left, *right) : !left && !right;
  } else if constexpr (std::ranges::range<T>) {
    return std::ranges::equal(left, right, same<typename T::value_type>);
  } else if constexpr (requires { left.index(); }) {
    return left.index() == right.index() &&
           std::visit([&]<class Own>(const Own& own) { return same(own, std::get<Own>(right)); },
                      left);
  } else {
    return [&]<size_t... Field>(std::index_sequence<Field...>) {
      return (same(boost::pfr::get<Field>(left), boost::pfr::get<Field>(right)) && ...);
    }(std::make_index_sequence<boost::pfr::tuple_size_v<T>>());
  }
}

class Comparison {
 public:
  bool equals(const Node& left, const Node& right) {
    // Rows that are made once and read twice differ from rows that are made twice.
    if (left.as<Shared>() && (partners_.try_emplace({&left, 0}, &right).first->second != &right ||
                              partners_.try_emplace({&right, 1}, &left).first->second != &left))
      return false;
    if (!seen_.emplace(&left, &right).second) return true;
    return left.rows == right.rows && left.head_reason == right.head_reason &&
           same(left.annotations, right.annotations) && same(left.op, right.op) &&
           std::ranges::equal(left.inputs, right.inputs,
                              [&](const Plan& a, const Plan& b) { return equals(*a, *b); });
  }

 private:
  std::set<std::pair<const Node*, const Node*>> seen_;
  std::map<std::pair<const Node*, size_t>, const Node*> partners_;  // by node and side
};

duckdb::hash_t hash_of(const Node& node, std::map<const Node*, duckdb::hash_t>& known) {
  if (const auto found = known.find(&node); found != known.end()) return found->second;
  duckdb::hash_t hash = node.op.index();
  const auto add = [&](uint64_t part) { hash = duckdb::Hash(hash + part); };
  for (const LogicalType& type : node.types) add(type.Hash());
  // DuckDB's own hash of a function differs once it has been serialized.
  for (const Expr& expression : expressions_of(node.op)) {
    add(static_cast<uint64_t>(expression->type));
    duckdb::ExpressionIterator::VisitExpression<duckdb::BoundConstantExpression>(
        *expression, [&](const auto& constant) { add(constant.value.Hash()); });
  }
  if (const auto* scan = node.as<Scan>()) add(std::hash<std::string>()(scan->describe()));
  for (const Plan& input : node.inputs) add(hash_of(*input, known));
  return known[&node] = hash;
}

}  // namespace

bool are_the_same(const TableFacts& left, const TableFacts& right) { return same(left, right); }

bool operator==(const Node& left, const Node& right) { return Comparison().equals(left, right); }

}  // namespace scoter

size_t std::hash<scoter::Node>::operator()(const scoter::Node& node) const {
  std::map<const scoter::Node*, duckdb::hash_t> known;
  return scoter::hash_of(node, known);
}
