#include "sources/databases/read/split_table.hpp"

#include "base/archive.hpp"
#include "plan/wire.hpp"
#include "scoter/rules.hpp"
#include "sources/databases/postgres/postgres.hpp"
#include "sources/databases/read/remote_operator.hpp"

namespace scoter {
namespace {

// What travels to a worker. It holds the password, so it is never printed.
struct RangeOrder {
  std::string source;
  PostgresView view;
  std::string schema;
  std::string table;
  std::string sql;
  std::vector<Sql> columns;
  Columns sent_as_text;
  std::string simpler;  // a fragment, or nothing
  Splits simpler_splits;
};

// A range covers the same pages of every partition, so later ranges are wider if those differ.
uint64_t first_page(const SourceTable& table, size_t task, size_t tasks) {
  return *std::ranges::partition_point(std::views::iota(uint64_t{0}, table.pages + 1),
                                       [&](uint64_t page) {
                                         uint64_t before = 0;
                                         for (const uint64_t own : table.partition_pages)
                                           before += std::min(own, page);
                                         return before < table.pages * task / tasks;
                                       });
}

std::shared_ptr<const Table> receive(std::string_view bytes, std::shared_ptr<Pool> pool);

class ReceivedRange final : public Table {
 public:
  ReceivedRange(RangeOrder order, std::shared_ptr<Pool> pool)
      : order_(std::move(order)), pool_(std::move(pool)) {}

  std::string describe() const override { return "source " + order_.source; }
  std::vector<std::string> column_names() const override {
    const auto labels = std::views::transform(order_.columns, &Sql::text);
    return {labels.begin(), labels.end()};
  }
  Types types() const override { return types_of(order_.columns); }
  uint64_t bytes() const override { return 0; }
  bool is_filtered() const override { return true; }
  std::optional<size_t> most_splits() const override { return 1; }
  std::string format() const override { return kSourceFormat; }
  std::string encode_shared() const override { return {}; }
  std::string encode_split(size_t, size_t) const override { return encode(order_); }

  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    const auto pool = pool_ ? pool_
                            : std::make_shared<Pool>(source_in(order_.view, order_.source), 1,
                                                     /*is_read_only=*/true);
    RemoteQuery query{.source = {order_.source, pool},
                      .sql = order_.sql,
                      .columns = order_.columns,
                      .sent_as_text = order_.sent_as_text,
                      .tables = {std::make_shared<SourceTable>(order_.schema, order_.table)}};
    if (!order_.simpler.empty()) {
      const auto on_this_connection = [&](const std::string&) -> TableDecoder {
        return [&](std::string_view, std::string_view split) { return receive(split, pool); };
      };
      query.simpler = [plan = decode_fragment(order_.simpler, order_.simpler_splits, context,
                                              on_this_connection)] { return plan; };
    }
    return read_operator(context, {.query = std::move(query), .meter = std::move(meter)},
                         table_index);
  }

 private:
  RangeOrder order_;
  std::shared_ptr<Pool> pool_;  // that of the statement which this one replaces, or null
};

std::shared_ptr<const Table> receive(std::string_view bytes, std::shared_ptr<Pool> pool) {
  auto order = decode<RangeOrder>(bytes);
  const auto exists = [&](size_t column) { return column < order.columns.size(); };
  if (!std::ranges::all_of(order.sent_as_text, exists))
    throw duckdb::InvalidInputException("refused a source's range that lacks a column");
  return std::make_shared<ReceivedRange>(std::move(order), std::move(pool));
}

// Empty if workers can read it.
std::string obstacle_to_ranges(Pool& pool, const Snapshot& snapshot) {
  // One connection holds the snapshot, and a single reader would gain nothing.
  constexpr size_t kLeastConnections = 3;
  if (!snapshot.workers_have_token) return "workers without a token get no source's password";
  if (pool.cap() < kLeastConnections) {
    return std::format("ranges need {} connections, and MAX_CONNECTIONS or the role allows {}",
                       kLeastConnections, pool.cap());
  }
  if (!snapshot.workers_are_local && !is_reachable_from_elsewhere(pool.source()))
    return "other machines don't reach the source at its address";
  return pool.why_unshared();
}

}  // namespace

Pushed Remote::on_workers(const Node& scan, const Snapshot& snapshot) const {
  const auto& table = select_.table;
  Pool& pool = *select_.source.pool;
  if (!table || table->pages == 0 || !is_postgres(pool.source())) return {};
  const double share = std::min(1.0, scan.rows / std::max(1.0, table->rows));
  if (!snapshot.is_worth_splitting(
          static_cast<uint64_t>(share * static_cast<double>(splittable_bytes(*table)))))
    return {};
  if (auto obstacle = obstacle_to_ranges(pool, snapshot); !obstacle.empty())
    return {.obstacle = std::move(obstacle)};
  return {make_node(Scan{std::make_shared<SplitTable>(shared_from_this()), true}, {}, scan.rows)};
}

std::shared_ptr<const Remote> SplitTable::range(size_t task, size_t tasks) const {
  Select select = remote_->select();
  // The last range is open, because the table may have grown since it was measured.
  for (const size_t bound : {task, task + 1}) {
    if (bound == 0 || bound == tasks) continue;
    select.where.push_back(std::format("t.ctid {} '({},0)'::tid", bound == task ? ">=" : "<",
                                       first_page(*select.table, bound, tasks)));
  }
  if (!remote_->replaced()) return std::make_shared<Remote>(std::move(select));
  return std::make_shared<Remote>(
      std::move(select), transform_up(remote_->replaced(), [&](const Plan& node) {
        const auto base = remote_of(*node);
        return base ? make_node(Scan{SplitTable(base).range(task, tasks)}, {}) : node;
      }));
}

std::optional<size_t> SplitTable::most_splits() const {
  return std::ranges::max(remote_->select().table->partition_pages);
}

std::string SplitTable::encode_split(size_t task, size_t tasks) const {
  const RemoteQuery query = range(task, tasks)->query();
  const SourceTable& table = *remote_->select().table;
  const Plan simpler = simpler_for_workers();
  return encode(RangeOrder{query.source.name, *view_, table.schema, table.name, query.sql,
                           query.columns, query.sent_as_text,
                           simpler ? encode_fragment(simpler) : "",
                           simpler ? encode_splits(simpler, task, tasks) : Splits()});
}

OwnedOperator SplitTable::lower(ClientContext&, idx_t, std::shared_ptr<Meter>) const {
  throw duckdb::InvalidInputException("only workers can read %s", describe());
}

// Null if workers can't compute it: a long IN list is a table that only the head has.
Plan SplitTable::simpler_for_workers() const {
  const Plan& replaced = remote_->replaced();
  bool needs_head = !replaced;
  if (replaced)
    for_each_node(replaced, [&](const Plan& node) { needs_head = needs_head || node->as<Head>(); });
  if (needs_head) return nullptr;
  return transform_up(replaced, [&](const Plan& node) {
    if (node->as<Shared>()) return node->inputs[0];
    const auto base = remote_of(*node);
    return base ? make_node(Scan{std::make_shared<SplitTable>(base, view_)}, {}) : node;
  });
}

std::shared_ptr<const Table> decode_source_split(std::string_view, std::string_view split) {
  return receive(split, nullptr);
}

}  // namespace scoter
