#include "sources/lakes/write/planned_change.hpp"

#include <duckdb/execution/operator/order/physical_order.hpp>
#include <duckdb/execution/operator/projection/physical_projection.hpp>
#include <duckdb/execution/operator/scan/physical_table_scan.hpp>
#include <filesystem>
#include <parquet_crypto.hpp>
#include <parquet_field_id.hpp>

#include "base/archive.hpp"
#include "base/guarded_files.hpp"
#include "sources/files/read/file_format.hpp"
#include "sources/lakes/write/steps.hpp"

namespace scoter {
namespace {

using Physical = duckdb::PhysicalOperatorType;

// DuckDB writes one file for a Delta table. This is what it takes for the other lakes.
constexpr idx_t kDeltaFileBytes = idx_t{512} << 20U;

// Borrows the scan's bind data while the extension looks for it.
class StandIn final : public duckdb::LogicalExtensionOperator {
 public:
  struct Made {
    PhysicalOperator* bottom = nullptr;
    duckdb::PhysicalTableScan* scan = nullptr;
  };

  StandIn(Bindings names, Types own, duckdb::LogicalGet* target, Made& made)
      : names_(std::move(names)), own_(std::move(own)), target_(target), made_(made) {}

  Bindings GetColumnBindings() override { return names_; }
  PhysicalOperator& CreatePlan(ClientContext&, duckdb::PhysicalPlanGenerator& planner) override {
    duckdb::vector<duckdb::ColumnIndex> columns;
    if (target_) columns.emplace_back(duckdb::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER);
    auto& scan = planner.Make<duckdb::PhysicalTableScan>(
        own_, duckdb::TableFunction(), target_ ? std::move(target_->bind_data) : nullptr, own_,
        std::move(columns), duckdb::vector<idx_t>(), duckdb::vector<std::string>(), nullptr, 1,
        duckdb::ExtraOperatorInfo(), duckdb::vector<Value>(), duckdb::virtual_column_map_t());
    made_ = {&passing_on(planner, scan), &scan.Cast<duckdb::PhysicalTableScan>()};
    return *made_.bottom;
  }

 protected:
  void ResolveTypes() override { types = own_; }

 private:
  Bindings names_;
  Types own_;
  duckdb::LogicalGet* target_;
  Made& made_;
};

// The options are private to DuckDB's Parquet extension, but come in this order.
bool is_encrypted(const duckdb::PhysicalCopyToFile& copy) {
  std::string bytes = serialize_with_duckdb(
      [&](auto& out) { copy.function.serialize(out, *copy.bind_data, copy.function); });
  duckdb::MemoryStream stream(duckdb::data_ptr_cast(bytes.data()), bytes.size());
  duckdb::BinaryDeserializer binary(stream);
  binary.Begin();
  duckdb::Deserializer& in = binary;
  in.ReadProperty<Types>(100, "sql_types");
  in.ReadProperty<duckdb::vector<std::string>>(101, "column_names");
  in.ReadProperty<std::underlying_type_t<duckdb_parquet::CompressionCodec::type>>(102, "codec");
  in.ReadProperty<idx_t>(103, "row_group_size");
  in.ReadProperty<idx_t>(104, "row_group_size_bytes");
  in.ReadProperty<duckdb::vector<std::pair<std::string, std::string>>>(105, "kv_metadata");
  in.ReadProperty<duckdb::ChildFieldIDs>(106, "field_ids");
  return in.CanDeserializeProperty(107, "encryption_config");
}

OwnedOperator as_logical(const PhysicalOperator& op, OwnedOperator rows, duckdb::Binder& binder) {
  const Bindings names = rows->GetColumnBindings();
  const auto named = [&](const Expression& expression) {
    return replace_columns(expression, [&](const auto& column) -> OwnedExpression {
      return make_uniq<duckdb::BoundColumnRefExpression>(type_of(column), names.at(column.index));
    });
  };
  if (op.type == Physical::PROJECTION) {
    duckdb::vector<OwnedExpression> columns;
    for (const auto& column : op.Cast<duckdb::PhysicalProjection>().select_list)
      columns.push_back(named(*column));
    return projected(binder, std::move(rows), std::move(columns));
  }
  duckdb::vector<duckdb::BoundOrderByNode> keys;
  for (const auto& key : op.Cast<duckdb::PhysicalOrder>().orders)
    keys.emplace_back(key.type, key.null_order, named(*key.expression));
  auto sort = make_uniq<duckdb::LogicalOrder>(std::move(keys));
  sort->AddChild(std::move(rows));
  return sort;
}

void write_many_files(duckdb::PhysicalCopyToFile& copy) {
  if (!copy.partition_output && !copy.rotate) {
    copy.file_path.erase(copy.file_path.rfind('/'));
    copy.file_size_bytes = kDeltaFileBytes;
    copy.rotate = true;
    copy.filename_pattern = {};
  }
  if (!copy.filename_pattern.HasUUID()) copy.filename_pattern.SetFilenamePattern("duckdb-{uuidv7}");
}

}  // namespace

PlannedChange::PlannedChange(ClientContext& context, OwnedOperator change, const Bindings& input,
                             const Types& types, duckdb::LogicalGet* target) {
  if (target)
    held = {std::make_shared<std::pair<duckdb::shared_ptr<duckdb::TableFunctionInfo>,
                                       duckdb::shared_ptr<duckdb::MultiFileList>>>(
        target->function.function_info, bind_data(*target).file_list)};
  StandIn::Made made;
  change->AddChild(make_uniq<StandIn>(input, types, target, made));
  const std::shared_ptr<duckdb::PhysicalPlan> plan =
      duckdb::PhysicalPlanGenerator(context).Plan(std::move(change));
  if (target) target->bind_data = std::move(made.scan->bind_data);
  held.push_back(plan);
  top = &plan->Root();
  bottom = made.bottom;
}

std::optional<NewFiles> NewFiles::of(ClientContext& context, const PlannedChange& change,
                                     bool runs) {
  PhysicalOperator* op = &change.top->children[0].get();
  if (op->type != Physical::COPY_TO_FILE) return std::nullopt;
  NewFiles files{&op->Cast<duckdb::PhysicalCopyToFile>()};
  const Types given = op->children[0].get().types;
  const PhysicalOperator* creation = nullptr;
  while ((op = &op->children[0].get()) != change.bottom) {
    const std::string name = op->GetName();
    if (op->type == Physical::PROJECTION || op->type == Physical::ORDER_BY) {
      if (files.update) return std::nullopt;
      files.below.insert(files.below.begin(), op);
    } else if (name == "DUCKLAKE_UPDATE" || name == "ICEBERG_UPDATE") {
      files.update = op;
    } else if (name == "ICEBERG_CREATE_TABLE") {
      creation = op;
    } else if (name != "DUCKLAKE_INLINE_DATA") {  // which only spares a file for a few rows
      return std::nullopt;
    }
  }
  if (is_encrypted(*files.copy) || (!creation && given != files.copy->expected_types))
    return std::nullopt;
  if (creation && runs) creation->GetGlobalOperatorState(context);
  files.has_a_folder = !creation || runs;
  files.copy->expected_types = given;
  write_many_files(*files.copy);
  return files;
}

OwnedOperator NewFiles::over(OwnedOperator rows, duckdb::Binder& binder) const {
  for (const PhysicalOperator* op : below) rows = as_logical(*op, std::move(rows), binder);
  auto info = make_uniq<duckdb::CopyInfo>();
  info->format = copy->function.name;
  auto own = make_uniq<duckdb::LogicalCopyToFile>(copy->function, std::move(copy->bind_data),
                                                  std::move(info));
  own->file_path = duckdb::FileSystem::GetFileSystem(binder.context).ExpandPath(copy->file_path);
  if (!is_url(own->file_path)) own->file_path = std::filesystem::current_path() / own->file_path;
  if (const auto* guard = GuardedFiles::of(binder.context); guard && has_a_folder)
    guard->require_write(own->file_path);
  own->use_tmp_file = false;
  own->filename_pattern = copy->filename_pattern;
  own->file_extension = copy->file_extension;
  own->overwrite_mode = copy->overwrite_mode;
  own->per_thread_output = copy->per_thread_output;
  own->file_size_bytes = copy->file_size_bytes;
  own->rotate = copy->rotate;
  own->return_type = copy->return_type;
  own->partition_output = copy->partition_output;
  own->write_partition_columns = copy->write_partition_columns;
  own->write_empty_file = copy->write_empty_file;
  own->hive_file_pattern = copy->hive_file_pattern;
  own->partition_columns = copy->partition_columns;
  own->names = copy->names;
  own->expected_types = copy->expected_types;
  own->AddChild(std::move(rows));
  own->ResolveOperatorTypes();
  return own;
}

}  // namespace scoter
