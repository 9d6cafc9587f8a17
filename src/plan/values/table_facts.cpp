#include "plan/values/table_facts.hpp"

namespace scoter {
namespace {

class ToldTable final : public Table {
 public:
  explicit ToldTable(TableFacts facts) : facts_(std::move(facts)) {}

  std::string describe() const override { return facts_.description; }
  std::string details() const override { return facts_.details; }
  std::vector<std::string> column_names() const override { return facts_.column_names; }
  Types types() const override { return facts_.types; }
  uint64_t bytes() const override { return facts_.bytes; }
  bool is_filtered() const override { return facts_.is_filtered; }
  bool is_sorted() const override { return facts_.is_sorted; }
  bool repeats() const override { return facts_.repeats; }
  bool repeats_in_order() const override { return facts_.repeats_in_order; }
  std::optional<size_t> most_splits() const override { return facts_.most_splits; }
  size_t likely_splits() const override { return facts_.likely_splits; }
  bool keeps_its_splits() const override { return facts_.keeps_its_splits; }
  std::optional<Distribution::Holder> ranged_by() const override { return facts_.ranged_by; }
  std::vector<Distribution::Holder> hashed_by() const override { return facts_.hashed_by; }
  std::string format() const override { return facts_.format; }
  std::string identity() const override { return facts_.identity; }

  std::string encode_shared() const override { refuse(); }
  std::string encode_split(size_t, size_t) const override { refuse(); }
  OwnedOperator lower(ClientContext&, idx_t, std::shared_ptr<Meter>) const override { refuse(); }

 private:
  [[noreturn]] void refuse() const {
    throw duckdb::InvalidInputException(
        "The scan of %s came from JSON, and can't be read. Give plan_from_json a plan that has it",
        describe());
  }

  TableFacts facts_;
};

}  // namespace

TableFacts TableFacts::of(const Table& table) {
  return {.format = table.format(),
          .identity = table.identity(),
          .description = table.describe(),
          .details = table.details(),
          .column_names = table.column_names(),
          .types = table.types(),
          .bytes = table.bytes(),
          .is_filtered = table.is_filtered(),
          .is_sorted = table.is_sorted(),
          .repeats = table.repeats(),
          .repeats_in_order = table.repeats_in_order(),
          .most_splits = table.most_splits(),
          .likely_splits = table.likely_splits(),
          .keeps_its_splits = table.keeps_its_splits(),
          .ranged_by = table.ranged_by(),
          .hashed_by = table.hashed_by()};
}

std::shared_ptr<const Table> TableFacts::as_table() const {
  if (column_names.size() != types.size() || (ranged_by && ranged_by->column >= types.size()))
    throw duckdb::InvalidInputException("the columns of a table don't fit together");
  return std::make_shared<ToldTable>(*this);
}

}  // namespace scoter
