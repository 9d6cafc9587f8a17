#include "federation/split_table.hpp"

#include "federation/postgres/postgres.hpp"
#include "federation/remote_operator.hpp"
#include "plan/archive.hpp"
#include "plan/wire.hpp"

namespace scoter {
namespace {

// What travels to a worker. It holds the password, so it is never printed.
struct Share {
  std::string source;
  PostgresView view;
  std::string table;
  std::string sql;
  std::vector<Sql> columns;
  std::string simpler;  // a fragment, or nothing
};

class SplitTable final : public Table {
 public:
  explicit SplitTable(std::shared_ptr<const Remote> remote,
                      std::shared_ptr<const PostgresView> view = nullptr)
      : remote_(std::move(remote)), view_(std::move(view)) {}

  const std::shared_ptr<const Remote>& remote() const { return remote_; }

  std::string describe() const override { return remote_->describe() + ", in ranges of pages"; }
  std::string details() const override { return remote_->details(); }
  std::vector<std::string> column_names() const override { return remote_->column_names(); }
  Types types() const override { return remote_->types(); }
  uint64_t bytes() const override { return splittable_bytes(*remote_->select().table); }
  bool is_filtered() const override { return remote_->is_filtered(); }
  std::optional<size_t> most_splits() const override { return remote_->select().table->pages; }

  std::string encode_split(size_t task, size_t tasks) const override {
    Select select = remote_->select();
    const SourceTable& table = *select.table;
    // The last range is open, because the table may have grown since it was measured.
    if (task > 0)
      select.where.push_back(std::format("t.ctid >= '({},0)'::tid", table.pages * task / tasks));
    if (task + 1 < tasks)
      select.where.push_back(
          std::format("t.ctid < '({},0)'::tid", table.pages * (task + 1) / tasks));
    const Dialect& dialect = select.source.dialect();
    Share share{select.source.name, *view_,
                dialect.name(table.schema) + "." + dialect.name(table.name), select.text(),
                remote_->query().columns};
    if (const Plan simpler = over_split_table(remote_->replaced()))
      share.simpler = encode_fragment(simpler, task, tasks);
    return encode(std::string(kSourceFormat), share);
  }

  OwnedOperator lower(ClientContext&, idx_t, std::shared_ptr<Meter>) const override {
    throw duckdb::InvalidInputException("only workers can read %s", describe());
  }

 private:
  // Null if workers can't compute it: a long IN list is a table that only the head has.
  Plan over_split_table(const Plan& replaced) const {
    bool needs_head = !replaced;
    if (replaced)
      for_each_node(replaced,
                    [&](const Plan& node) { needs_head = needs_head || node->as<Head>(); });
    if (needs_head) return nullptr;
    return transform_up(replaced, [&](const Plan& node) {
      if (node->as<Shared>()) return node->inputs[0];
      const auto base = remote_of(*node);
      return base ? make_node(Scan{std::make_shared<SplitTable>(base, view_)}, {}) : node;
    });
  }

  std::shared_ptr<const Remote> remote_;
  std::shared_ptr<const PostgresView> view_;  // only in the copy for one attempt
};

const SplitTable* split_table_of(const Node& node) {
  const auto* scan = node.as<Scan>();
  return scan ? dynamic_cast<const SplitTable*>(scan->table.get()) : nullptr;
}

class ReceivedShare final : public Table {
 public:
  explicit ReceivedShare(Share share) : share_(std::move(share)) {}

  std::string describe() const override { return "source " + share_.source; }
  std::vector<std::string> column_names() const override {
    const auto labels = std::views::transform(share_.columns, &Sql::text);
    return {labels.begin(), labels.end()};
  }
  Types types() const override { return types_of(share_.columns); }
  uint64_t bytes() const override { return 0; }
  bool is_filtered() const override { return true; }
  std::optional<size_t> most_splits() const override { return 1; }
  std::string encode_split(size_t, size_t) const override {
    return encode(std::string(kSourceFormat), share_);
  }

  OwnedOperator lower(ClientContext& context, idx_t table_index,
                      std::shared_ptr<Meter> meter) const override {
    RemoteQuery query{
        {share_.source, std::make_shared<Pool>(source_in(share_.view, share_.table), 1)},
        share_.sql,
        share_.columns};
    if (!share_.simpler.empty()) {
      query.simpler = [plan = decode_fragment(share_.simpler, context, decode_source_split)] {
        return plan;
      };
    }
    return read_operator({.query = std::move(query), .meter = std::move(meter)}, table_index);
  }

 private:
  Share share_;
};

}  // namespace

bool can_be_split(const Select& select, bool workers_are_local) {
  const Pool& pool = *select.source.pool;
  // One connection holds the snapshot, and a single reader would gain nothing.
  constexpr size_t kLeastConnections = 3;
  return select.table->pages > 0 && &pool.source().dialect() == &postgres_dialect() &&
         pool.cap() >= kLeastConnections &&
         (workers_are_local || is_reachable_from_elsewhere(pool.source()));
}

std::shared_ptr<const Table> split(std::shared_ptr<const Remote> remote) {
  return std::make_shared<SplitTable>(std::move(remote));
}

void SplitReads::expect(const Plan& fragment) {
  for_each_node(fragment, [&](const Plan& node) {
    if (const auto* table = split_table_of(*node)) {
      const Attachment& source = table->remote()->select().source;
      snapshots_[source.pool.get()].source = source;
    }
  });
}

// All at once and in one order, so that no two queries each hold what the other waits for.
void SplitReads::take_snapshots(const std::function<bool()>& is_cancelled) {
  const std::scoped_lock lock(mutex_);
  for (Held& held : std::views::values(snapshots_)) {
    if (held.view) continue;
    const auto& [name, pool] = held.source;
    auto place = pool->enter(name, Pool::Purpose::lasting, is_cancelled);
    place->use(name, is_cancelled, [&](SourceConnection& source) {
      held.view = std::make_shared<PostgresView>(export_view(source));
    });
    held.place = std::move(place);
  }
}

SplitReads::Admission SplitReads::admit(const Plan& fragment,
                                        const std::function<bool()>& is_cancelled) {
  if (snapshots_.empty()) return {fragment};
  Admission admission;
  admission.fragment = transform_up(fragment, [&](const Plan& node) {
    const auto* table = split_table_of(*node);
    if (!table) return node;
    take_snapshots(is_cancelled);
    const auto& [name, pool] = table->remote()->select().source;
    admission.places.push_back(pool->enter(name, Pool::Purpose::elsewhere, is_cancelled));
    const auto& view = snapshots_.at(pool.get()).view;
    return make_node(Scan{std::make_shared<SplitTable>(table->remote(), view), true}, {},
                     node->rows);
  });
  return admission;
}

std::shared_ptr<const Table> decode_source_split(std::string_view bytes) {
  Decoder in(bytes);
  in.read<std::string>();
  return std::make_shared<ReceivedShare>(in.read<Share>());
}

}  // namespace scoter
