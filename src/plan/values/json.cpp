// A plan as JSON: its nodes in a list, each after its inputs. An operator is its fields by their
// names, and one that is missing keeps its default. So a new field needs no change here, but
// renaming one needs a new format.
#include <absl/strings/escaping.h>

#include <boost/pfr/core_name.hpp>
#include <nlohmann/json.hpp>

#include "base/archive.hpp"
#include "base/text.hpp"
#include "plan/checks.hpp"
#include "plan/describe.hpp"
#include "plan/values/table_facts.hpp"

namespace scoter {
namespace {

using Json = nlohmann::json;
using SharedTable = std::shared_ptr<const Table>;

constexpr int kJsonFormat = 1;
// Above the deepest plan that DuckDB and a chain of frames make. Plans are walked by recursion.
constexpr size_t kMostJsonDepth = 10'000;

template <class T>
concept InDuckDbsBytes = DuckDbObject<T> || std::same_as<T, Expr> || std::same_as<T, Statistics>;

template <class T>
concept Pointer = requires { typename T::element_type; };

template <class T>
concept Choice = requires(const T& choice) { choice.index(); };

Json as_bytes(const std::string& bytes) { return {{"base64", absl::Base64Escape(bytes)}}; }

std::string bytes_in(const Json& json) {
  std::string bytes;
  if (!absl::Base64Unescape(json.at("base64").get<std::string>(), &bytes))
    throw duckdb::InvalidInputException("some of its base64 is damaged");
  return bytes;
}

void refuse_query_of_url(std::string_view field, const Json& value) {
  if ((field != "path" && field != "folder" && field != "url") || !value.is_string()) return;
  const auto& text = value.get_ref<const std::string&>();
  if (is_url(text) && text.find('?') != std::string::npos)
    throw duckdb::InvalidInputException(
        "A plan that writes to a URL with a `?` has no JSON, as that may hold a key. Put it in a "
        "secret");
}

template <class T>
Json as_json(const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    return value;
  } else if constexpr (std::same_as<T, std::string>) {
    return Value::StringIsValid(value) ? Json(value) : as_bytes(value);
  } else if constexpr (InDuckDbsBytes<T>) {
    Json json = as_bytes(encode(value));
    if constexpr (DuckDbObject<T>) {
      json["text"] = as_json(value.ToString());
    } else if (value) {
      json["text"] = as_json(value->ToString());
    }
    return json;
  } else if constexpr (std::same_as<T, SharedTable>) {
    return as_json(TableFacts::of(*value));
  } else if constexpr (Pointer<T> || Optional<T>) {
    return value ? as_json(*value) : Json();
  } else if constexpr (std::ranges::range<T>) {
    Json all = Json::array();
    for (const auto& element : value) all.push_back(as_json(element));
    return all;
  } else if constexpr (Choice<T>) {
    return std::visit([](const auto& op) { return Json{{name_of(op), as_json(op)}}; }, value);
  } else {
    Json fields = Json::object();
    boost::pfr::for_each_field_with_name(value, [&](std::string_view name, const auto& field) {
      refuse_query_of_url(name, fields[std::string(name)] = as_json(field));
    });
    return fields;
  }
}

class JsonReader {
 public:
  JsonReader(ClientContext& context, const Plan& tables) : context_(context) {
    if (!tables) return;
    for_each_node(tables, [&](const Plan& node) {
      if (const auto* scan = node->as<Scan>())
        tables_.emplace_back(TableFacts::of(*scan->table), scan->table);
    });
  }

  Plan plan(const Json& json) {
    if (const Json& format = json.at("format"); format != kJsonFormat) {
      throw duckdb::InvalidInputException("it has the format %d, and this version reads only %d",
                                          format.get<int>(), kJsonFormat);
    }
    for (const Json& node : json.at("nodes")) add(node);
    if (nodes_.empty()) throw duckdb::InvalidInputException("it has no nodes");
    return nodes_.back().first;
  }

 private:
  void add(const Json& json) {
    std::vector<Plan> inputs;
    size_t depth = 1;
    for (const size_t input : read<Columns>(json.at("inputs"))) {
      if (input >= nodes_.size()) throw duckdb::InvalidInputException("a node precedes its input");
      inputs.push_back(nodes_[input].first);
      depth = std::max(depth, nodes_[input].second + 1);
    }
    if (depth > kMostJsonDepth)
      throw duckdb::InvalidInputException("it is more than %d operators deep", kMostJsonDepth);
    Plan node = make_node(read<Operator>(json.at("operator")), std::move(inputs),
                          read<double>(json.at("rows")), read<std::string>(json.at("head_reason")));
    check_columns_exist(*node);
    for (const Json& text : json.at("annotations"))
      node = annotate(node, {}, read<std::string>(text));
    nodes_.emplace_back(std::move(node), depth);
  }

  SharedTable table(const TableFacts& facts) const {
    const auto found = std::ranges::find_if(
        tables_, [&](const auto& known) { return are_the_same(known.first, facts); });
    return found == tables_.end() ? facts.as_table() : found->second;
  }

  template <class T, size_t Index = 0>
  T chosen(const Json& json) const {
    if constexpr (Index == std::variant_size_v<T>) {
      throw duckdb::InvalidInputException("it has an unknown operator");
    } else {
      using Op = std::variant_alternative_t<Index, T>;
      const auto found = json.find(name_of(Op()));
      return found == json.end() ? chosen<T, Index + 1>(json) : T(read<Op>(*found));
    }
  }

  template <class T>
  T read(const Json& json) const {
    if constexpr (std::is_scalar_v<T>) {
      return json.get<T>();
    } else if constexpr (std::same_as<T, std::string>) {
      return json.is_string() ? json.get<std::string>() : bytes_in(json);
    } else if constexpr (InDuckDbsBytes<T>) {
      return decode<T>(bytes_in(json), &context_);
    } else if constexpr (std::same_as<T, SharedTable>) {
      return table(read<TableFacts>(json));
    } else if constexpr (Pointer<T>) {
      using Element = std::remove_const_t<typename T::element_type>;
      return json.is_null() ? nullptr : std::make_shared<Element>(read<Element>(json));
    } else if constexpr (Optional<T>) {
      return json.is_null() ? T() : T(read<typename T::value_type>(json));
    } else if constexpr (std::ranges::range<T>) {
      T all;
      for (const Json& element : json) all.push_back(read<typename T::value_type>(element));
      return all;
    } else if constexpr (Choice<T>) {
      return chosen<T>(json);
    } else {
      auto value = T();
      boost::pfr::for_each_field_with_name(
          value, [&]<class Field>(std::string_view name, Field& field) {
            if (const auto found = json.find(std::string(name)); found != json.end())
              field = read<Field>(*found);
          });
      return value;
    }
  }

  ClientContext& context_;
  std::vector<std::pair<TableFacts, SharedTable>> tables_;
  std::vector<std::pair<Plan, size_t>> nodes_;  // each with its depth
};

}  // namespace

std::string to_json(const Plan& plan) {
  Json nodes = Json::array();
  std::map<Plan, size_t> numbers;
  for_each_node(plan, [&](const Plan& node) {
    Columns inputs;
    inputs.reserve(node->inputs.size());
    for (const Plan& input : node->inputs) inputs.push_back(numbers.at(input));
    const auto texts = std::views::transform(node->annotations, &Annotation::text);
    numbers[node] = nodes.size();
    nodes.push_back(
        {{"operator", as_json(node->op)},
         {"inputs", inputs},
         {"rows", std::min(node->rows, std::numeric_limits<double>::max())},
         {"head_reason", as_json(node->head_reason)},
         {"annotations", as_json(std::vector<std::string>(texts.begin(), texts.end()))}});
  });
  return Json{{"format", kJsonFormat}, {"nodes", std::move(nodes)}}.dump();
}

Plan plan_from_json(const std::string& json, ClientContext& context, const Plan& tables) {
  Plan plan;
  const auto read = [&] {
    try {
      plan = JsonReader(context, tables).plan(Json::parse(json));
    } catch (const std::exception& error) {
      const std::string message = duckdb::ErrorData(error).RawMessage();
      throw duckdb::InvalidInputException("This isn't the JSON of a plan: %s",
                                          message.substr(0, message.find("\n\nStack Trace")));
    }
  };
  context.transaction.HasActiveTransaction() ? read() : context.RunFunctionInTransaction(read);
  return plan;
}

}  // namespace scoter
