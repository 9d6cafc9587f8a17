#include "sources/files/write/naming.hpp"

#include <duckdb/common/hive_partitioning.hpp>

namespace scoter {
namespace {

using duckdb::HivePartitioning;
using duckdb::StringUtil;

constexpr std::string_view kPiece = "_piece";
constexpr std::string_view kDigits = "0123456789";

size_t digits_for(size_t count) { return std::to_string(count - 1).size(); }

std::string folder_of(const std::string& file) { return file.substr(0, file.rfind('/') + 1); }

// DuckDB reads a folder's value before it undoes the escapes: `Null` as NULL, `0x10` as 16.
bool reads_back(ClientContext& context, const std::string& escaped) {
  if (StringUtil::CIEquals(escaped, "null")) return false;
  for (const auto type : {LogicalTypeId::DATE, LogicalTypeId::TIMESTAMP, LogicalTypeId::BIGINT}) {
    Value value(escaped);
    if (value.TryCastAs(context, type, /*strict=*/true)) return value.ToString() == escaped;
  }
  return true;
}

// Escapes one more letter where that keeps a text from being read as something else.
std::string final_folder(ClientContext& context, const std::string& staged,
                         const Columns& text_levels) {
  std::string folder;
  for (size_t level = 0; auto part : StringUtil::Split(staged, '/')) {
    const size_t first = part.find('=') + 1;
    if (std::ranges::count(text_levels, level++) > 0 && !reads_back(context, part.substr(first)))
      part.replace(first, 1, std::format("%{:02X}", static_cast<unsigned char>(part[first])));
    folder += part + "/";
  }
  return folder;
}

std::string file_name(ClientContext& context, const Naming& naming, size_t number, size_t digits) {
  constexpr idx_t kStandIn = 9'081'726'354'453'627'180;  // DuckDB's pattern can't pad
  const auto path = naming.pattern.CreateFilename(duckdb::FileSystem::GetFileSystem(context),
                                                  "folder", naming.extension, kStandIn);
  return StringUtil::Replace(path.substr(path.find('/') + 1), std::to_string(kStandIn),
                             std::format("{:0{}}", number, digits));
}

// `numbers` are those that DuckDB's writers gave to the files of one folder.
std::vector<std::string> names_in_folder(ClientContext& context, const Naming& naming,
                                         const std::vector<size_t>& numbers) {
  std::vector<std::string> names;
  if (naming.counts_through || naming.pattern.HasUUID()) {
    for (size_t i = 0; i < numbers.size(); ++i)
      names.push_back(file_name(context, naming, i, digits_for(numbers.size())));
    std::ranges::sort(names);
    return names;
  }
  std::map<size_t, size_t> pieces;
  for (const size_t number : numbers) {
    auto& name = names.emplace_back(file_name(context, naming, number, 1));
    if (const size_t piece = pieces[number]++; piece > 0) {
      name.insert(name.size() - naming.extension.size() - 1,
                  std::format("{}{:0{}}", kPiece, piece, digits_for(numbers.size())));
    }
  }
  return names;
}

// The name that DuckDB alone would have given to the file: no piece, and no padding.
std::string plain_name(const Naming& naming, std::string name) {
  const std::string ending = "." + naming.extension;
  if (!name.ends_with(ending)) return name;
  name.resize(name.size() - ending.size());
  const size_t digits = name.find_last_not_of(kDigits) + 1;
  if (digits == name.size()) return name + ending;
  if (std::string_view(name).substr(0, digits).ends_with(kPiece)) {
    name.resize(digits - kPiece.size());
  } else if (naming.counts_through) {
    name.erase(digits, std::min(name.find_first_not_of('0', digits), name.size() - 1) - digits);
  }
  return name + ending;
}

// Writers differ in what they escape, and in how they spell NULL.
std::string partition_named(const std::string& path) {
  std::string partition;
  for (const auto& part : StringUtil::Split(path, '/')) {
    const size_t first = part.find('=') + 1;
    const auto value = part.substr(first);
    const bool is_null =
        StringUtil::CIEquals(value, "null") || value == "__HIVE_DEFAULT_PARTITION__";
    try {
      partition += StringUtil::Lower(
          HivePartitioning::Escape(HivePartitioning::Unescape(part.substr(0, first))));
      partition += is_null ? "?" : HivePartitioning::Escape(HivePartitioning::Unescape(value));
    } catch (const duckdb::InvalidInputException&) {
      partition += part;  // no UTF-8, so none that DuckDB writes
    }
    partition += '/';
  }
  return partition;
}

bool lies_in(const std::set<std::string>& partitions, const std::string& file) {
  if (partitions.contains("")) return folder_of(file).empty();
  const std::string own = partition_named(file);
  for (size_t end = own.find('/'); end != std::string::npos; end = own.find('/', end + 1)) {
    if (partitions.contains(own.substr(0, end + 1))) return true;
  }
  return false;
}

}  // namespace

std::vector<Arrival> name_files(ClientContext& context, const Naming& naming,
                                const std::vector<std::string>& staged) {
  struct Files {
    std::vector<size_t> positions;
    std::vector<size_t> numbers;
  };
  std::map<std::string, Files> folders;
  for (size_t i = 0; i < staged.size(); ++i) {
    const std::string& path = staged[i];
    const size_t attempt_end = path.find('/', path.find('/', kStaging.size() + 1) + 1);
    const bool is_alone = attempt_end == std::string::npos;
    Files& files = folders[is_alone ? "" : folder_of(path.substr(attempt_end + 1))];
    files.positions.push_back(i);
    files.numbers.push_back(is_alone ? 0 : std::stoull(path.substr(path.rfind('_') + 1)));
  }
  std::vector<Arrival> arrivals(staged.size());
  for (const auto& [staged_folder, files] : folders) {
    const std::string folder = final_folder(context, staged_folder, naming.text_levels);
    const auto names = names_in_folder(context, naming, files.numbers);
    for (size_t i = 0; const size_t position : files.positions)
      arrivals[position] = {.name = folder + names[i++], .staged = staged[position]};
  }
  return arrivals;
}

Record plan_change(const Naming& naming, WriteMode mode, std::vector<Arrival> arrivals,
                   const Names& old) {
  Names arriving;
  std::set<std::string> replaced;  // plain names or partitions
  for (Arrival& file : arrivals) {
    if (!stays_inside(file.name) || is_hidden(file.name))
      throw duckdb::InvalidInputException("A write can't make a file named \"%s\"", file.name);
    if (!arriving.insert(file.name).second)
      throw duckdb::IOException("Two files would be named \"%s\"", file.name);
    file.replaces = old.contains(file.name);
    replaced.insert(mode == WriteMode::overwrite_partitions ? partition_named(folder_of(file.name))
                                                            : plain_name(naming, file.name));
  }
  const auto goes = [&](const std::string& file) {
    if (mode == WriteMode::overwrite_files) return replaced.contains(plain_name(naming, file));
    if (mode == WriteMode::overwrite_partitions) return lies_in(replaced, file);
    return mode == WriteMode::overwrite;
  };
  Record change{.arrivals = std::move(arrivals)};
  for (const auto& file : old) {
    if (!arriving.contains(file) && goes(file)) change.departures.push_back(file);
  }
  return change;
}

}  // namespace scoter
