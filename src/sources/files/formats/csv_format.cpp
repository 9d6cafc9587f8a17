// Gives a task the dialect and the types that DuckDB sniffed on the whole list of files.
#include <duckdb/execution/operator/csv_scanner/csv_multi_file_info.hpp>
#include <duckdb/execution/operator/csv_scanner/global_csv_state.hpp>

#include "base/archive.hpp"
#include "sources/files/formats/csv_records.hpp"
#include "sources/files/formats/csv_scan.hpp"
#include "sources/files/read/file_format.hpp"

namespace scoter {
namespace {

using duckdb::CSVOption;
using duckdb::CSVReaderOptions;
using duckdb::ReadCSVData;
using duckdb::StrpTimeFormat;
using Names = duckdb::vector<std::string>;

// Every field that reading uses. DuckDB's own serialization leaves some of them out.
template <class Options, class Visit>
void for_each_field(Options& own, const Visit& visit) {
  auto& dialect = own.dialect_options;
  auto& machine = dialect.state_machine_options;
  std::apply(
      [&](auto&... field) { (visit(field), ...); },
      std::tie(machine.delimiter, machine.quote, machine.escape, machine.comment, machine.new_line,
               machine.strict_mode, dialect.num_cols, dialect.header,
               dialect.date_format.at(LogicalTypeId::DATE),
               dialect.date_format.at(LogicalTypeId::TIMESTAMP), dialect.skip_rows,
               dialect.rows_until_header, own.ignore_errors, own.buffer_sample_size, own.null_str,
               own.compression, own.allow_quoted_nulls, own.comment, own.thousands_separator,
               own.sql_types_per_column, own.sql_type_list, own.name_list, own.columns_set,
               own.auto_type_candidates, own.sniffer_user_mismatch_error, own.was_type_manually_set,
               own.maximum_line_size, own.normalize_names, own.force_not_null_names,
               own.force_not_null, own.files_to_sniff, own.sample_size_chunks, own.all_varchar,
               own.auto_detect, own.file_path, own.buffer_size_option, own.decimal_separator,
               own.null_padding, own.parallel, own.encoding, own.user_defined_parameters,
               own.has_format, own.multi_file_reader));
}

void write_options(Encoder& out, const CSVReaderOptions& options) {
  for_each_field(options, Cases{[&](const CSVOption<StrpTimeFormat>& option) {
                                  out.write(std::pair(option.GetValue().format_specifier,
                                                      option.IsSetByUser()));
                                },
                                [&]<class T>(const CSVOption<T>& option) {
                                  out.write(std::pair(option.GetValue(), option.IsSetByUser()));
                                },
                                [&](const auto& field) { out.write(field); }});
}

CSVReaderOptions read_options(Decoder& in) {
  CSVReaderOptions options;
  for_each_field(options, Cases{[&](CSVOption<StrpTimeFormat>& option) {
                                  StrpTimeFormat format;
                                  const auto text = in.read<std::string>();
                                  if (!text.empty())
                                    duckdb::StrTimeFormat::ParseFormatSpecifier(text, format);
                                  option = {format, in.read<bool>()};
                                },
                                [&]<class T>(CSVOption<T>& option) {
                                  option = {in.read<T>(), in.read<bool>()};
                                },
                                [&]<class T>(T& field) { field = in.read<T>(); }});
  return options;
}

const ReadCSVData& csv_of(const MultiFileBindData& bound) {
  return bound.bind_data->Cast<ReadCSVData>();
}

bool reads_csv(const duckdb::LogicalGet& get) {
  return is_exactly<duckdb::CSVMultiFileInfo>(*bind_data(get).interface);
}

std::string csv_obstacle(const duckdb::LogicalGet& get) {
  const auto& bound = bind_data(get);
  const auto& options = csv_of(bound).options;
  if (options.store_rejects.GetValue()) return "rejected rows are stored in the head";
  const auto encoding = duckdb::StringUtil::Lower(options.encoding);
  if (encoding != "utf-8" && encoding != "utf-16" && encoding != "latin-1")
    return "its encoding comes from an extension";
  if (bound.file_options.union_by_name &&
      bound.union_readers.size() != bound.file_list->GetTotalFileCount())
    return "DuckDB kept no dialect for each of its files";
  return {};
}

// DuckDB sniffs each file again unless the whole list has only one, whatever a task's share is.
std::string describe_csv(ClientContext& head, const duckdb::LogicalGet& get) {
  const auto& bound = bind_data(get);
  auto options = csv_of(bound).options;
  if (bound.file_list->GetExpandResult() == duckdb::FileExpandResult::SINGLE_FILE)
    options.auto_detect = false;
  Encoder out;
  // With null_padding, DuckDB takes quoted line breaks only if it has enough files to give each
  // thread whole ones.
  const bool has_many_files = bound.file_list->GetTotalFileCount() > 2 * head.db->NumberOfThreads();
  if (options.null_padding && has_many_files) options.parallel = false;
  write_options(out, options);
  out.write(options.parallel && !has_many_files);
  const auto& schema = csv_of(bound).csv_schema;
  return out.take() +
         encode(schema.GetNames(), schema.GetTypes(), schema.GetPath(), schema.GetRowsRead());
}

// With union_by_name, each file has a dialect and columns of its own.
std::string detail(const MultiFileBindData& bound, size_t index) {
  if (!bound.file_options.union_by_name) return {};
  const auto& file = bound.union_readers[index]->Cast<duckdb::CSVUnionData>();
  Encoder out;
  write_options(out, file.options);
  return out.take() + encode(file.names, file.types);
}

bool is_divisible_csv(const MultiFileBindData& bound, size_t, const std::string& path) {
  const auto& options = csv_of(bound).options;
  const auto& machine = options.dialect_options.state_machine_options;
  const std::string marks = machine.delimiter.GetValue() + machine.quote.GetValue() +
                            machine.escape.GetValue() + machine.comment.GetValue();
  const auto encoding = duckdb::StringUtil::Lower(options.encoding);
  return !is_compressed(path, options.compression) &&
         (encoding == "utf-8" || (encoding == "latin-1" && std::ranges::all_of(marks, isascii)));
}

duckdb::shared_ptr<CsvScan> scan_of(const Opening& at, const duckdb::OpenFileInfo& file,
                                    CSVReaderOptions options, const Names& names,
                                    const Types& types) {
  return duckdb::make_shared_ptr<CsvScan>(
      at.context, file, std::move(options), at.bound.file_options, names, types,
      at.bound.bind_data->Cast<ReadCSVData>().csv_schema,
      at.state.Cast<duckdb::CSVGlobalState>().SingleThreadedRead(), nullptr, false);
}

// The start of the file tells its dialect, and where its header ends.
duckdb::shared_ptr<CsvScan> scan_of_part(const Opening& at, CSVReaderOptions options,
                                         const Names& names, const Types& types) {
  const auto buffer_bytes = options.buffer_size_option;
  if (!options.auto_detect && !buffer_bytes.IsSetByUser())
    options.buffer_size_option = CSVOption<idx_t>(options.maximum_line_size.GetValue(), false);
  const auto start = scan_of(at, at.file, std::move(options), names, types);
  start->SetStart();
  const auto& [buffer, in_buffer] = start->start_iterator.pos;
  const uint64_t first_row = (buffer * start->buffer_manager->GetBufferSize()) + in_buffer;
  options = start->options;
  options.auto_detect = false;
  options.buffer_size_option = buffer_bytes;

  // DuckDB refuses a longer line, but skips one that it may ignore as long as it fits a buffer.
  const uint64_t longest = options.ignore_errors.GetValue() ? buffer_bytes.GetValue()
                                                            : options.maximum_line_size.GetValue();
  const auto file = duckdb::FileSystem::GetFileSystem(at.context)
                        .OpenFile(at.file, duckdb::FileFlags::FILE_FLAGS_READ);
  const auto cut = [&](uint64_t near) {
    return next_record(at.context, *file, std::max(near, first_row),
                       csv_record_ends(start->state_machine->transition_array, longest));
  };
  const uint64_t from = at.split.from == 0 ? 0 : cut(at.split.from);
  const uint64_t to = cut(at.split.to);
  if (to < from) fail_for_open_quote(at.file.path);
  if (from > 0) {
    options.dialect_options.header = CSVOption<bool>(false, true);
    options.dialect_options.skip_rows = CSVOption<idx_t>(0, true);
  }
  auto part = scan_of(at, only_bytes(at.file, from, to), std::move(options), start->GetNames(),
                      start->GetTypes());
  require_range(part->file_size, from, to);
  part->too_many_dropped =
      to < file->GetFileSize() ? 0 : part->options.maximum_line_size.GetValue();
  return part;
}

duckdb::shared_ptr<duckdb::BaseFileReader> open(const Opening& at, bool would_share_files) {
  auto options = csv_of(at.bound).options;
  auto names = at.bound.names;
  auto types = at.bound.types;
  if (!at.split.detail.empty()) {
    Decoder in(at.split.detail, &at.context);
    options = read_options(in);
    options.auto_detect = false;
    names = in.read<Names>();
    types = in.read<Types>();
  }
  auto scan = at.split.is_whole() ? scan_of(at, at.file, options, names, types)
                                  : scan_of_part(at, options, names, types);
  if (!at.state.Cast<duckdb::CSVGlobalState>().SingleThreadedRead()) {
    scan->too_many_dropped.reset();
  } else if (would_share_files && !options.ignore_errors.GetValue() &&
             scan->options.dialect_options.state_machine_options.strict_mode.GetValue()) {
    scan->too_many_dropped = 0;
  } else if (would_share_files && at.split.is_whole()) {
    scan->too_many_dropped = options.maximum_line_size.GetValue();
  }
  return scan;
}

OpenSplit bind_csv(ClientContext& context, std::string_view bytes, std::span<const Split> splits,
                   MultiFileBindData& bound) {
  Decoder in(bytes, &context);
  auto csv = make_uniq<ReadCSVData>();
  csv->options = read_options(in);
  const bool would_share_files = in.read<bool>();  // plain DuckDB, among its threads
  // DuckDB's threads guess where records start, so each gets a piece of its own instead. But with
  // null_padding, only they refuse quoted line breaks.
  csv->options.parallel &=
      csv->options.null_padding || std::ranges::all_of(splits, &Split::is_whole);
  csv->csv_schema = {in.read<Names>(), in.read<Types>(), in.read<std::string>(), in.read<idx_t>()};
  bound.bind_data = std::move(csv);
  bound.interface = make_uniq<duckdb::CSVMultiFileInfo>();
  return [would_share_files](const Opening& at) { return open(at, would_share_files); };
}

}  // namespace

const FileFormat kCsv{"csv",
                      false,
                      reads_csv,
                      csv_obstacle,
                      describe_csv,
                      bind_csv,
                      detail,
                      is_divisible_csv,
                      duckdb::CSVBuffer::ROWS_PER_BUFFER* CSVReaderOptions::max_line_size_default};

}  // namespace scoter
