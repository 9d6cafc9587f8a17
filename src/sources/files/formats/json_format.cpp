// Gives a task the structure and the date formats that DuckDB detected on the whole list of files.
#include <json_multi_file_info.hpp>
#include <json_scan.hpp>

#include "base/archive.hpp"
#include "sources/files/read/byte_range.hpp"
#include "sources/files/read/file_format.hpp"

namespace scoter {
namespace {

using duckdb::JSONFormat;
using duckdb::JSONScanData;

constexpr idx_t kFirstLineBytes = idx_t{1} << 20U;

// All that DuckDB's binding leaves in a JSONScanData.
struct Inferred {
  duckdb::JSONReaderOptions options;
  duckdb::vector<std::string> key_names;
  std::map<LogicalTypeId, std::vector<std::string>> date_formats;
  bool strict_cast = false;
  bool error_duplicate_key = false;
  bool error_missing_key = false;
  bool error_unknown_key = false;
  bool delay_error = false;
  bool cuts_files = false;  // whether the head's threads would share each file
};

class Reading final : public duckdb::JSONMultiFileInfo {
 public:
  explicit Reading(bool cuts_files) : cuts_files_(cuts_files) {}

  duckdb::unique_ptr<duckdb::GlobalTableFunctionState> InitializeGlobalState(
      ClientContext& context, MultiFileBindData& bound,
      duckdb::MultiFileGlobalState& global) override {
    auto own = JSONMultiFileInfo::InitializeGlobalState(context, bound, global);
    own->Cast<duckdb::JSONGlobalTableFunctionState>().state.enable_parallel_scans = cuts_files_;
    return own;
  }

 private:
  bool cuts_files_;
};

// DuckDB skips a byte-order mark only in a file that it doesn't cut. So a task may cut files that
// the head wouldn't only if they have none.
bool may_cut(ClientContext& context, std::span<const Split> splits,
             duckdb::FileCompressionType compression) {
  return splits.size() < context.db->NumberOfThreads() &&
         std::ranges::none_of(
             splits,
             [&](const Split& split) {
               std::string start(3, ' ');
               naming_the_file(split.path, [&] {
                 return duckdb::FileSystem::GetFileSystem(context)
                     .OpenFile(planned_file(context, split),
                               duckdb::FileFlags::FILE_FLAGS_READ | compression)
                     ->Read(start.data(), start.size());
               });
               return start == "\xEF\xBB\xBF";
             });
}

bool reads_json(const duckdb::LogicalGet& get) {
  return is_exactly<duckdb::JSONMultiFileInfo>(*bind_data(get).interface);
}

std::string json_obstacle(const duckdb::LogicalGet&) { return {}; }

std::vector<std::string> formats_in(duckdb::DateFormatMap& all, LogicalTypeId type) {
  duckdb::MutableDateFormatMap formats(all);
  std::vector<std::string> texts;
  for (duckdb::StrpTimeFormat format; formats.GetFormatAtIndex(type, texts.size(), format);)
    texts.push_back(format.format_specifier);
  return texts;
}

std::string describe_json(ClientContext& head, const duckdb::LogicalGet& get) {
  const auto& json = bind_data(get).bind_data->Cast<JSONScanData>();
  const auto& rules = json.transform_options;
  Inferred inferred{json.options,
                    json.key_names,
                    {},
                    rules.strict_cast,
                    rules.error_duplicate_key,
                    rules.error_missing_key,
                    rules.error_unknown_key,
                    rules.delay_error};
  for (const auto type : {LogicalTypeId::DATE, LogicalTypeId::TIMESTAMP}) {
    if (json.date_format_map && json.date_format_map->HasFormats(type))
      inferred.date_formats[type] = formats_in(*json.date_format_map, type);
  }
  inferred.cuts_files = bind_data(get).file_list->GetTotalFileCount() < head.db->NumberOfThreads();
  return encode(inferred);
}

bool is_divisible_json(const MultiFileBindData& bound, size_t index, const std::string& path) {
  const auto& options = bound.bind_data->Cast<JSONScanData>().options;
  const auto* sampled =
      index < bound.union_readers.size() ? bound.union_readers[index].get() : nullptr;
  const auto format = sampled && sampled->reader
                          ? sampled->reader->Cast<duckdb::JSONReader>().GetFormat()
                          : options.format;
  return !is_compressed(path, options.compression) &&
         (format == JSONFormat::NEWLINE_DELIMITED || format == JSONFormat::AUTO_DETECT);
}

// Unless its first line shows that the file is one of lines, the first task reads it all.
duckdb::shared_ptr<duckdb::JSONReader> reader_of_part(const Opening& at,
                                                      duckdb::JSONReaderOptions options) {
  duckdb::JSONReader start(at.context, options, at.file);
  start.Initialize(duckdb::BufferAllocator::Get(at.context), kFirstLineBytes);
  const bool has_lines = start.GetFormat() == JSONFormat::NEWLINE_DELIMITED;
  if (has_lines) options = start.GetOptions();
  const auto file = duckdb::FileSystem::GetFileSystem(at.context)
                        .OpenFile(at.file, duckdb::FileFlags::FILE_FLAGS_READ);
  const auto cut = [&](uint64_t near) {
    return next_record(at.context, *file, has_lines ? near : UINT64_MAX,
                       [](std::string_view piece) { return piece.ends_with('\n'); });
  };
  const uint64_t from = at.split.from == 0 ? 0 : cut(at.split.from);
  const uint64_t to = cut(at.split.to);
  auto part = duckdb::make_shared_ptr<duckdb::JSONReader>(at.context, std::move(options),
                                                          only_bytes(at.file, from, to));
  part->OpenJSONFile();
  require_range(part->GetFileHandle().FileSize(), from, to);
  return part;
}

duckdb::shared_ptr<duckdb::BaseFileReader> open(const Opening& at) {
  const auto& options = at.bound.bind_data->Cast<JSONScanData>().options;
  auto reader = at.split.is_whole()
                    ? duckdb::make_shared_ptr<duckdb::JSONReader>(at.context, options, at.file)
                    : reader_of_part(at, options);
  reader->columns =
      duckdb::MultiFileColumnDefinition::ColumnsFromNamesAndTypes(at.bound.names, at.bound.types);
  return reader;
}

OpenSplit bind_json(ClientContext& context, std::string_view bytes, std::span<const Split> splits,
                    MultiFileBindData& bound) {
  auto inferred = decode<Inferred>(bytes, &context);
  duckdb::type_id_map_t<duckdb::vector<duckdb::StrpTimeFormat>> formats;
  for (const auto& [type, texts] : inferred.date_formats) {
    for (const std::string& text : texts) duckdb::DateFormatMap::AddFormat(formats, type, text);
  }
  auto json = make_uniq<JSONScanData>();
  json->options = std::move(inferred.options);
  json->key_names = std::move(inferred.key_names);
  json->date_format_map = make_uniq<duckdb::DateFormatMap>(std::move(formats));
  json->transform_options = {inferred.strict_cast, inferred.error_duplicate_key,
                             inferred.error_missing_key, inferred.error_unknown_key};
  json->transform_options.delay_error = inferred.delay_error;
  json->transform_options.date_format_map = json->date_format_map.get();
  bound.interface = make_uniq<Reading>(inferred.cuts_files ||
                                       may_cut(context, splits, json->options.compression));
  bound.bind_data = std::move(json);
  return open;
}

}  // namespace

const FileFormat kJson{"json",        false,     reads_json, json_obstacle,
                       describe_json, bind_json, nullptr,    is_divisible_json};

}  // namespace scoter
