#include "service/recursion.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <yyjson.hpp>

namespace scoter {
namespace {

namespace json = duckdb_yyjson;

// SQLite allows 1,000 levels of JSON, and MySQL 100.
constexpr size_t kMostLevels = 10'000;
// Over 20 kB for each level, and room for what isn't counted, such as a type that many statements
// have nested. Only the part that a thread has used takes memory.
constexpr size_t kStackBytes = size_t{256} << 20U;

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): DuckDB's call brings no
// context
std::atomic<bool> limits_json = false;

// A document's values lie in one array, in the order of its text.
bool is_too_deep(const json::yyjson_doc& document) {
  if (document.val_read <= kMostLevels) return false;
  std::vector<const json::yyjson_val*> ends;
  for (auto& value : std::span(document.root, document.val_read)) {
    while (!ends.empty() && ends.back() == &value) ends.pop_back();
    if (json::unsafe_yyjson_is_ctn(&value)) ends.push_back(json::unsafe_yyjson_get_next(&value));
    if (ends.size() > kMostLevels) return true;
  }
  return false;
}

duckdb::scalar_function_t checking_patterns(duckdb::scalar_function_t match, char wildcard) {
  return [match = std::move(match), wildcard](DataChunk& input, duckdb::ExpressionState& state,
                                              Vector& result) {
    const bool is_constant = input.data[1].GetVectorType() == duckdb::VectorType::CONSTANT_VECTOR;
    const idx_t count = is_constant ? 1 : input.size();
    duckdb::UnifiedVectorFormat patterns;
    input.data[1].ToUnifiedFormat(count, patterns);
    for (idx_t row = 0; row < count; ++row) {
      const idx_t place = patterns.sel->get_index(row);
      if (!patterns.validity.RowIsValid(place)) continue;
      const auto& pattern = duckdb::UnifiedVectorFormat::GetData<duckdb::string_t>(patterns)[place];
      const std::string_view text(pattern.GetData(), pattern.GetSize());
      if (text.size() > kMostLevels &&
          std::cmp_greater(std::ranges::count(text, wildcard), kMostLevels))
        throw duckdb::InvalidInputException("A pattern can have %d wildcards", kMostLevels);
    }
    match(input, state, result);
  };
}

// ILIKE changes to faster code once statistics show that its text is ASCII.
struct Specialization final : duckdb::ScalarFunctionInfo {
  explicit Specialization(duckdb::function_statistics_t own) : choose(own) {}

  static duckdb::unique_ptr<duckdb::BaseStatistics> apply(ClientContext& context,
                                                          duckdb::FunctionStatisticsInput& input) {
    auto& function = input.expr.function;
    auto statistics = function.function_info->Cast<Specialization>().choose(context, input);
    function.function = checking_patterns(function.function, '%');
    return statistics;
  }

  duckdb::function_statistics_t choose;
};

}  // namespace

void limit_recursion_in_process() {
  limits_json = true;
  pthread_attr_t attributes;
  pthread_getattr_default_np(&attributes);
  size_t bytes = 0;
  pthread_attr_getstacksize(&attributes, &bytes);
  pthread_attr_setstacksize(&attributes, std::max(bytes, kStackBytes));
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

std::vector<duckdb::ScalarFunction> limit_wildcards(duckdb::DatabaseInstance& database) {
  std::vector<duckdb::ScalarFunction> replaced;
  duckdb::ExtensionLoader catalog(database, "scoter");
  for (const std::string name : {"~~", "!~~", "~~*", "!~~*", "~~~", "like_escape",
                                 "not_like_escape", "ilike_escape", "not_ilike_escape"}) {
    for (auto& function : catalog.GetFunction(name).functions.functions) {
      replaced.push_back(function);
      function.function = checking_patterns(function.function, name == "~~~" ? '*' : '%');
      if (!function.statistics) continue;
      function.function_info = duckdb::make_shared_ptr<Specialization>(function.statistics);
      function.statistics = Specialization::apply;
    }
  }
  return replaced;
}

}  // namespace scoter

// All of DuckDB's functions, casts and readers parse JSON through this, some while they are bound.
// It has no hook there, so the dynamic linker finds this definition before DuckDB's own.
duckdb_yyjson::yyjson_doc* duckdb_yyjson::yyjson_read_opts(char* dat, size_t len,
                                                           yyjson_read_flag flg,
                                                           const yyjson_alc* alc,
                                                           yyjson_read_err* err) {
  static const auto parse = reinterpret_cast<decltype(&yyjson_read_opts)>(
      dlsym(RTLD_NEXT,
            "_ZN13duckdb_yyjson16yyjson_read_optsEPcmjPKNS_10yyjson_alcEPNS_15yyjson_read_errE"));
  yyjson_doc* document = parse(dat, len, flg, alc, err);
  if (!document || !scoter::limits_json || !scoter::is_too_deep(*document)) return document;
  yyjson_doc_free(document);
  throw duckdb::InvalidInputException("JSON can be nested %d levels deep", scoter::kMostLevels);
}
