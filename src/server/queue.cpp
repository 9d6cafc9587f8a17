#include "server/queue.hpp"

#include <duckdb/parser/expression/function_expression.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/call_statement.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "server/errors.hpp"

namespace scoter {
namespace {

constexpr size_t kSparePlaces = 2;
// Each holds a thread.
constexpr size_t kMostWaiting = 1024;
constexpr size_t kMostWaitingOfAUser = 256;
constexpr std::chrono::milliseconds kLook{50};

bool is_urgent_call(const duckdb::ParsedExpression& call) {
  if (call.type != ExpressionType::FUNCTION) return false;
  const std::string& name = call.Cast<duckdb::FunctionExpression>().function_name;
  return name == "scoter_queries" || name == "scoter_cancel" || name == "scoter_workers";
}

bool is_urgent_query(duckdb::QueryNode& query) {
  if (query.type != duckdb::QueryNodeType::SELECT_NODE) return false;
  auto& select = query.Cast<duckdb::SelectNode>();
  bool has_subquery = false;
  duckdb::ParsedExpressionIterator::EnumerateQueryNodeChildren(
      query, [&](const auto& part) { has_subquery = has_subquery || part->HasSubquery(); });
  const duckdb::TableRef& from = *select.from_table;
  if (has_subquery) return false;
  if (from.type == duckdb::TableReferenceType::EMPTY_FROM)
    return std::ranges::all_of(select.select_list,
                               [](const auto& own) { return is_urgent_call(*own); });
  return from.type == duckdb::TableReferenceType::TABLE_FUNCTION &&
         is_urgent_call(*from.Cast<duckdb::TableFunctionRef>().function);
}

}  // namespace

void Queue::require_room(const Ticket& ticket) const {
  const auto is_alike = [&](const Ticket* other) {
    return other->user->name == ticket.user->name && other->is_urgent == ticket.is_urgent;
  };
  const auto own = static_cast<size_t>(std::ranges::count_if(waiting_, is_alike));
  if (own <= kMostWaitingOfAUser && (ticket.is_urgent || waiting_.size() <= kMostWaiting)) return;
  throw Busy(std::format("Too many queries: {} are waiting already. Try again later",
                         own > kMostWaitingOfAUser ? kMostWaitingOfAUser : kMostWaiting));
}

void Queue::set_limits(const Users& users) {
  const std::scoped_lock lock(mutex_);
  for (const auto& user : users) limits_[user->name] = user->max_queries;
  hand_out();
}

void Queue::enter(const Ticket& ticket, const std::function<bool()>& is_cancelled,
                  const std::function<void()>& on_turn) {
  std::unique_lock lock(mutex_);
  if (!placed_.contains(&ticket)) try {
      waiting_.push_back(&ticket);
      hand_out();
      if (!placed_.contains(&ticket)) require_room(ticket);
      while (!placed_.contains(&ticket)) {
        if (is_cancelled()) throw duckdb::InterruptException();
        changed_.wait_for(lock, kLook);
        if (Clock::now() >= looked_ + kLook) hand_out();  // nothing tells of a stall
      }
    } catch (const std::exception&) {
      waiting_.remove(&ticket);
      throw;
    }
  called_.erase(&ticket);
  on_turn();
}

void Queue::leave(const Ticket& ticket) {
  const std::scoped_lock lock(mutex_);
  if (placed_.erase(&ticket) > 0) hand_out();
}

size_t Queue::waiting() {
  const std::scoped_lock lock(mutex_);
  return waiting_.size();
}

void Queue::hand_out() {
  looked_ = Clock::now();
  if (waiting_.empty()) return;
  std::erase_if(placed_, [&](const Ticket* own) {
    if (called_.contains(own) || !own->has_stalled()) return false;
    own->on_losing_place();
    return true;
  });
  std::map<std::pair<std::string_view, bool>, size_t> running;
  const auto count_of = [&](const Ticket* own) -> size_t& {
    return running[{own->user->name, own->is_urgent}];
  };
  std::map<std::string_view, size_t> in_the_way;
  size_t all = 0;
  const auto count = [&](const Ticket* own) {
    ++count_of(own);
    in_the_way[own->user->name] += own->is_in_the_way && !own->is_urgent ? 1 : 0;
    all += own->is_urgent ? 0 : 1;
  };
  std::ranges::for_each(placed_, count);
  while (true) {
    auto fitting = waiting_ | std::views::filter([&](const Ticket* own) {
                     if (own->is_urgent) return count_of(own) < kSparePlaces;
                     return (all < most_ && count_of(own) < limits_[own->user->name]) ||
                            (own->is_in_the_way && in_the_way[own->user->name] < kSparePlaces);
                   });
    const auto next = std::ranges::min_element(fitting, {}, [&](const Ticket* own) {
      return std::pair(count_of(own), last_turns_[own->user->name]);
    });
    if (next == fitting.end()) return;
    const Ticket* chosen = *next;
    waiting_.erase(next.base());
    count(chosen);
    if (!chosen->is_urgent) last_turns_[chosen->user->name] = ++turns_;
    placed_.insert(chosen);
    called_.insert(chosen);
    changed_.notify_all();
  }
}

bool is_urgent(const std::string& sql) try {
  constexpr size_t kMostBytes = 1000;
  if (sql.size() > kMostBytes) return false;
  duckdb::Parser parser;
  parser.ParseQuery(sql);
  if (parser.statements.size() != 1) return false;
  const auto& statement = parser.statements[0];
  using enum duckdb::StatementType;
  if (statement->type == CALL_STATEMENT) {
    const auto& call = *statement->Cast<duckdb::CallStatement>().function;
    return is_urgent_call(call) && !call.HasSubquery();
  }
  return statement->type == TRANSACTION_STATEMENT ||
         (statement->type == SELECT_STATEMENT &&
          is_urgent_query(*statement->Cast<duckdb::SelectStatement>().node));
} catch (const duckdb::Exception&) {
  return false;
}

}  // namespace scoter
