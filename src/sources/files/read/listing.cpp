#include "sources/files/read/listing.hpp"

#include <duckdb/parser/tableref/table_function_ref.hpp>

#include "base/text.hpp"
#include "sources/files/read/file_format.hpp"

namespace scoter {
namespace {

// The function is all that DuckDB passes to the maker of a reader.
struct FunctionWithFiles final : duckdb::TableFunction {
  FunctionWithFiles(const TableFunction& function, const ListedFiles& own)
      : TableFunction(function), files(own) {}

  const ListedFiles& files;
};

class KnownFiles final : public duckdb::MultiFileReader {
 public:
  explicit KnownFiles(const ListedFiles& files) : files_(files) {}

  using MultiFileReader::CreateFileList;
  duckdb::shared_ptr<duckdb::MultiFileList> CreateFileList(ClientContext&,
                                                           const duckdb::vector<std::string>&,
                                                           const duckdb::FileGlobInput&) override {
    return duckdb::make_shared_ptr<duckdb::SimpleMultiFileList>(files_);
  }

 private:
  const ListedFiles& files_;
};

// Asking a store costs a request, so there only a lone path is asked about.
bool is_folder(ClientContext& context, const std::string& path, bool is_alone) {
  auto& files = duckdb::FileSystem::GetFileSystem(context);
  if (duckdb::FileSystem::HasGlob(path) || path.starts_with("http")) return false;
  if (!is_url(path)) return files.DirectoryExists(path);
  return path.ends_with('/') || (is_alone && !files.FileExists(path));
}

}  // namespace

// DuckDB by itself looks into no folder of a store, and for no compressed file.
ListedFiles list_paths(ClientContext& context, const std::string& format,
                       const std::vector<std::string>& paths) {
  using duckdb::FileGlobOptions;
  const auto has_format = [&](const duckdb::OpenFileInfo& file) {
    return std::ranges::any_of(std::array{"", ".gz", ".zst"}, [&](const char* codec) {
      return file.path.ends_with("." + format + codec);
    });
  };
  ListedFiles all;
  for (const auto& path : paths) {
    ListedFiles found;
    if (is_folder(context, path, paths.size() == 1)) {
      const auto pattern = std::format("{}{}**/*.{}{}", path, path.ends_with('/') ? "" : "/",
                                       format, format == "parquet" ? "" : "*");
      found =
          duckdb::GlobMultiFileList(context, {pattern}, FileGlobOptions::ALLOW_EMPTY).GetAllFiles();
      std::erase_if(found, std::not_fn(has_format));
      if (found.empty())
        throw duckdb::IOException("No files found that match the pattern \"%s\"", path);
    } else {
      found = duckdb::GlobMultiFileList(context, {path}, {FileGlobOptions::FALLBACK_GLOB, format})
                  .GetAllFiles();
    }
    std::ranges::move(found, std::back_inserter(all));
  }
  return all;
}

duckdb::unique_ptr<duckdb::LogicalGet> bind_files(duckdb::Binder& binder,
                                                  const duckdb::TableFunction& function,
                                                  const Value& paths,
                                                  duckdb::named_parameter_map_t options,
                                                  const ListedFiles& known) {
  FunctionWithFiles binding(function, known);
  if (!known.empty()) {
    binding.get_multi_file_reader =
        [](const duckdb::TableFunction& own) -> duckdb::unique_ptr<duckdb::MultiFileReader> {
      return make_uniq<KnownFiles>(static_cast<const FunctionWithFiles&>(own).files);
    };
  }
  duckdb::vector<Value> arguments{paths};
  Types input_types;
  duckdb::vector<std::string> input_names;
  const duckdb::TableFunctionRef call;
  duckdb::TableFunctionBindInput input(arguments, options, input_types, input_names,
                                       function.function_info.get(), &binder, binding, call);
  Types types;
  duckdb::vector<std::string> names;
  auto bound = function.bind(binder.context, input, types, names);
  bound->Cast<MultiFileBindData>().multi_file_reader = duckdb::MultiFileReader::Create(function);
  auto virtual_columns = function.get_virtual_columns(binder.context, bound.get());
  auto get =
      make_uniq<duckdb::LogicalGet>(binder.GenerateTableIndex(), function, std::move(bound),
                                    std::move(types), std::move(names), std::move(virtual_columns));
  get->parameters = std::move(arguments);
  get->named_parameters = std::move(options);
  return get;
}

}  // namespace scoter
