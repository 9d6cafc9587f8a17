#include <parquet_multi_file_info.hpp>

#include "base/archive.hpp"
#include "sources/files/parquet/group_decoder.hpp"
#include "sources/files/read/file_cache.hpp"
#include "sources/files/read/file_format.hpp"

namespace scoter {
namespace {

using duckdb::GlobalTableFunctionState;
using duckdb::LocalTableFunctionState;
using duckdb::OpenFileInfo;
using duckdb::ParquetOptionsSerialization;
using duckdb::ParquetReader;

// The reader's options are private to DuckDB's Parquet extension, but its serialized scan has them.
// A lake's scan has the same bind data, and serializes it otherwise.
ParquetOptionsSerialization options_of(const duckdb::TableFunction& scan,
                                       const duckdb::LogicalGet& get) {
  ParquetOptionsSerialization options;
  const auto bytes =
      serialize_with_duckdb([&](auto& out) { scan.serialize(out, get.bind_data.get(), scan); });
  deserialize_with_duckdb(bytes, nullptr, [&](duckdb::Deserializer& in) {
    using Names = duckdb::vector<std::string>;
    in.ReadProperty<Names>(100, "files");
    in.ReadProperty<Types>(101, "types");
    in.ReadProperty<Names>(102, "names");
    in.ReadProperty(103, "parquet_options", options);
    in.ReadProperty<Names>(104, "table_columns");
  });
  return options;
}

constexpr const char* kDecodesPages = "scoter_decodes_pages";

// One thread's place in a scan.
struct ParquetCursor final : LocalTableFunctionState {
  enum class Reader : uint8_t { none_yet, duckdb, decoder };

  idx_t group = 0;
  Reader reader = Reader::none_yet;
  duckdb::ParquetReaderScanState state;
  std::optional<GroupDecoder> decoder;
};

class SplitReader final : public ParquetReader {
 public:
  SplitReader(ClientContext& context, const OpenFileInfo& planned, Split own,
              const duckdb::ParquetOptions& options, Footer known, std::shared_ptr<Meter> meter)
      : ParquetReader(context, planned, options, std::move(known)),
        split(std::move(own)),
        meter_(std::move(meter)) {
    rows_read = 0;
    for (const auto& group : GetFileMetadata()->row_groups) {
      total_rows_ += static_cast<uint64_t>(group.num_rows);
    }
  }
  SplitReader(const SplitReader&) = delete;
  SplitReader& operator=(const SplitReader&) = delete;
  ~SplitReader() override { meter_->rows_scanned += rows_read; }

  bool TryInitializeScan(ClientContext&, GlobalTableFunctionState&,
                         LocalTableFunctionState& local) override {
    while (next_group_ < NumRowGroups()) {
      local.Cast<ParquetCursor>().group = next_group_;
      const auto rows =
          static_cast<uint64_t>(GetFileMetadata()->row_groups[next_group_++].num_rows);
      rows_before_ += rows;
      if (split.holds(next_group_ - 1, rows_before_ - rows, rows, total_rows_)) return true;
    }
    return false;
  }

  void PrepareScan(ClientContext& context, GlobalTableFunctionState&,
                   LocalTableFunctionState& local) override {
    auto& cursor = local.Cast<ParquetCursor>();
    InitializeScan(context, cursor.state, {cursor.group});
    cursor.reader = ParquetCursor::Reader::none_yet;
  }

  using ParquetReader::Scan;
  duckdb::AsyncResult Scan(ClientContext& context, GlobalTableFunctionState&,
                           LocalTableFunctionState& local, DataChunk& chunk) override {
    return naming_the_file(split.path,
                           [&] { return scan_group(context, local.Cast<ParquetCursor>(), chunk); });
  }

  const Split split;

 private:
  // DuckDB's first step gives no rows. It only looks at the row group's statistics.
  duckdb::AsyncResult scan_group(ClientContext& context, ParquetCursor& cursor, DataChunk& chunk) {
    using Reader = ParquetCursor::Reader;
    if (cursor.reader == Reader::none_yet) {
      Scan(context, cursor.state, chunk);
      const bool decodes = cursor.decoder && cursor.decoder->begin(context, *this, cursor.state);
      cursor.reader = decodes ? Reader::decoder : Reader::duckdb;
    }
    if (cursor.reader == Reader::duckdb || !cursor.decoder)
      return Scan(context, cursor.state, chunk);
    try {
      const uint32_t passed = cursor.decoder->next(chunk);
      rows_read += passed;
      return passed > 0 ? duckdb::SourceResultType::HAVE_MORE_OUTPUT
                        : duckdb::SourceResultType::FINISHED;
    } catch (const std::exception&) {
      // Rows have gone out, so DuckDB can only say what is wrong.
      while (!cursor.state.finished) Scan(context, cursor.state, chunk);
      throw;
    }
  }

  std::shared_ptr<Meter> meter_;
  size_t next_group_ = 0;
  uint64_t rows_before_ = 0;
  uint64_t total_rows_ = 0;
};

// DuckDB would count the row groups of a file that it opened while binding. None is opened here.
struct UnopenedParquet final : duckdb::ParquetMultiFileInfo {
  duckdb::optional_idx MaxThreads(const MultiFileBindData&, const duckdb::MultiFileGlobalState&,
                                  duckdb::FileExpandResult) override {
    return {};
  }

  duckdb::unique_ptr<LocalTableFunctionState> InitializeLocalState(
      duckdb::ExecutionContext& context, GlobalTableFunctionState&) override {
    auto cursor = make_uniq<ParquetCursor>();
    if (context.client.registered_state->Get<duckdb::ClientContextState>(kDecodesPages))
      cursor->decoder.emplace();
    return cursor;
  }
};

bool reads_parquet(const duckdb::LogicalGet& get) {
  return (get.function.name == "parquet_scan" || get.function.name == "read_parquet") &&
         get.function.serialize &&
         is_exactly<duckdb::ParquetMultiFileInfo>(*bind_data(get).interface);
}

std::string parquet_obstacle(const duckdb::LogicalGet& get) {
  const bool is_encrypted = get.named_parameters.contains("encryption_config") ||
                            options_of(get.function, get).parquet_options.encryption_config;
  return is_encrypted ? "keys don't leave the head" : "";
}

std::string describe_parquet(ClientContext& head, const duckdb::LogicalGet& get) {
  return encode(options_of(reader_of(head, kParquet), get));
}

OpenSplit bind_parquet(ClientContext& context, std::string_view bytes, std::span<const Split>,
                       MultiFileBindData& bound) {
  const auto options = decode<ParquetOptionsSerialization>(bytes, &context).parquet_options;
  bound.interface = make_uniq<UnopenedParquet>();
  bound.bind_data = bound.interface->InitializeBindData(
      bound, make_uniq<duckdb::ParquetFileReaderOptions>(options));
  return [options](const Opening& at) -> duckdb::shared_ptr<duckdb::BaseFileReader> {
    const auto open = [&](Footer known) {
      return duckdb::make_shared_ptr<SplitReader>(at.context, at.file, at.split, options,
                                                  std::move(known), at.meter);
    };
    if (!keeps_footers(at.context)) return open(nullptr);
    if (const auto known = cached_footer(at.context, at.split)) {
      auto reader = open(known->footer);
      if (reader->metadata->IsValid(reader->GetHandle())) return reader;
    }
    auto reader = open(nullptr);
    cache_footer(at.context, at.split, reader->metadata);
    return reader;
  };
}

}  // namespace

const FileFormat kParquet{"parquet",        true,         reads_parquet, parquet_obstacle,
                          describe_parquet, bind_parquet, nullptr,       nullptr};

void allow_decoding_pages(ClientContext& context) {
  context.registered_state->GetOrCreate<duckdb::ClientContextState>(kDecodesPages);
}

std::optional<size_t> first_row_groups(const duckdb::LogicalGet& get) {
  const auto& bound = bind_data(get);
  if (!bound.initial_reader) return std::nullopt;
  return bound.initial_reader->Cast<ParquetReader>().NumRowGroups();
}

}  // namespace scoter
