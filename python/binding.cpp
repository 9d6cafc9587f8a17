// The native half of the Python package. scoter/*.py gives it Python's names, types and errors.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <scoter/scoter.hpp>
#include <scoter/session.hpp>

namespace scoter {
namespace {

namespace nb = nanobind;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

constexpr const char* kStreamCapsule = "arrow_array_stream";

Value value_of(nb::handle object) {
  if (object.is_none()) return Value();
  if (nb::isinstance<nb::bool_>(object)) return Value::BOOLEAN(nb::cast<bool>(object));
  if (int64_t number = 0; nb::isinstance<nb::int_>(object) && nb::try_cast(object, number))
    return Value::BIGINT(number);
  if (nb::isinstance<nb::float_>(object)) return Value::DOUBLE(nb::cast<double>(object));
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (nb::isinstance<nb::dict>(object)) {
    duckdb::child_list_t<Value> fields;
    for (const auto& [name, field] : nb::cast<nb::dict>(object))
      fields.emplace_back(nb::str(name).c_str(), value_of(field));
    return Value::STRUCT(std::move(fields));
  }
  if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object)) {
    duckdb::vector<Value> elements;
    for (const auto& element : object) elements.push_back(value_of(element));
    const LogicalType type = elements.empty() ? LogicalTypeId::VARCHAR : elements[0].type();
    return Value::LIST(type, std::move(elements));
  }
  throw nb::type_error(std::format("An option can't be {}", nb::repr(object).c_str()).c_str());
}

Options options_of(const nb::dict& given) {
  Options options;
  for (const auto& [name, value] : given) options[nb::cast<std::string>(name)] = value_of(value);
  return options;
}

nb::capsule capsule_of(ArrowArrayStream stream) {
  return {std::make_unique<ArrowArrayStream>(stream).release(), kStreamCapsule,
          [](void* pointer) noexcept {
            const std::unique_ptr<ArrowArrayStream> own(static_cast<ArrowArrayStream*>(pointer));
            if (own->release) own->release(own.get());
          }};
}

template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

nb::capsule execute(Session& session, const std::string& statements, const Control& control) {
  return capsule_of(unlocked([&] { return to_arrow(session.execute(statements, control)); }));
}

// `row` has a column for each.
std::map<std::string, Value> parameters_in(const DataFrame& row) {
  std::map<std::string, Value> parameters;
  const Result values = row.collect();
  for (idx_t i = 0; i < values->ColumnCount(); ++i) {
    Value value = values->GetValue(i, 0);
    parameters[values->names[i]] = value.IsNull() ? Value() : std::move(value);
  }
  return parameters;
}

DataFrame sql(const Session& session, const std::string& query, const DataFrame* row) {
  return row ? session.sql(query, parameters_in(*row)) : session.sql(query);
}

nb::capsule execute_parsed(Session& session, const Statement& statement, const DataFrame& row,
                           const Control& control) {
  return capsule_of(
      unlocked([&] { return to_arrow(session.execute(statement, parameters_in(row), control)); }));
}

ArrowArrayStream taken_from(const nb::capsule& capsule) {
  return std::exchange(*static_cast<ArrowArrayStream*>(capsule.data(kStreamCapsule)), {});
}

DataFrame map_in_python(const DataFrame& frame, PythonCode code, const nb::capsule& columns,
                        const std::optional<Texts>& groups, uint64_t batch_rows) {
  const ArrowArrayStream stream = taken_from(columns);
  return unlocked([&] { return frame.map_in_python(std::move(code), stream, groups, batch_rows); });
}

DataFrame from_arrow(const Session& session, const nb::capsule& capsule, const Control& control) {
  const ArrowArrayStream stream = taken_from(capsule);
  return unlocked([&] { return session.from_arrow(stream, control); });
}

template <auto Read>
DataFrame read(const Session& session, const Texts& paths, const nb::dict& given) {
  const Options options = options_of(given);
  return unlocked([&] { return (session.*Read)(paths, options); });
}

template <auto Write>
int64_t write(const DataFrame& frame, const std::string& path, Texts partition_by,
              WriteOptions::Mode mode, const nb::dict& given, const Control& control) {
  const WriteOptions options{std::move(partition_by), mode, options_of(given)};
  return unlocked([&] { return (frame.*Write)(path, options, control); });
}

Texts type_names(const DataFrame& frame) {
  Texts names;
  for (const auto& type : frame.types()) names.push_back(type.ToString());
  return names;
}

void bind_frame(nb::module_& module) {
  using How = DataFrame::How;
  using Mode = WriteOptions::Mode;
  nb::enum_<How>(module, "How")
      .value("inner", How::inner)
      .value("left", How::left)
      .value("right", How::right)
      .value("full", How::full)
      .value("semi", How::semi)
      .value("anti", How::anti)
      .value("cross", How::cross);
  nb::enum_<Mode>(module, "Mode")
      .value("error", Mode::error)
      .value("overwrite", Mode::overwrite)
      .value("overwrite_partitions", Mode::overwrite_partitions)
      .value("append", Mode::append);
  nb::enum_<DataFrame::Detail>(module, "Detail")
      .value("stages", DataFrame::Detail::stages)
      .value("each_rule", DataFrame::Detail::each_rule)
      .value("json", DataFrame::Detail::json);
  nb::class_<DataFrame>(module, "DataFrame")
      .def("names", &DataFrame::names, Unlocked())
      .def("types", type_names, Unlocked())
      .def("select", &DataFrame::select, Unlocked())
      .def("with_columns", &DataFrame::with_columns, Unlocked())
      .def("filter", &DataFrame::filter, Unlocked())
      .def("join", &DataFrame::join, Unlocked())
      .def("join_on", &DataFrame::join_on, Unlocked())
      .def("aggregate", &DataFrame::aggregate, Unlocked())
      .def("distinct", &DataFrame::distinct, Unlocked())
      .def("union_all", &DataFrame::union_all, Unlocked())
      .def("sort", &DataFrame::sort, Unlocked())
      .def("limit", &DataFrame::limit, Unlocked())
      .def("repartition", &DataFrame::repartition, nb::arg().none(), nb::arg(), Unlocked())
      .def("map_in_python", map_in_python, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("persist", &DataFrame::persist, Unlocked())
      .def("unpersist", &DataFrame::unpersist, Unlocked())
      .def("create_view", &DataFrame::create_view, Unlocked())
      .def("num_partitions", &DataFrame::num_partitions, Unlocked())
      .def("explain", &DataFrame::explain, Unlocked())
      .def("show", &DataFrame::show, Unlocked())
      .def("to_arrow",
           [](const DataFrame& frame, const Control& control) {
             return capsule_of(unlocked([&] { return frame.to_arrow(control); }));
           })
      .def("write_table", &DataFrame::write_table, Unlocked())
      .def("write_parquet", write<&DataFrame::write_parquet>)
      .def("write_csv", write<&DataFrame::write_csv>)
      .def("write_json", write<&DataFrame::write_json>);
}

void bind_statement(nb::module_& module) {
  using Kind = Statement::Kind;
  nb::enum_<Kind>(module, "StatementKind")
      .value("query", Kind::query)
      .value("dml", Kind::dml)
      .value("ddl", Kind::ddl)
      .value("setting", Kind::setting)
      .value("transaction", Kind::transaction);
  nb::enum_<TableName::Kind>(module, "TableKind")
      .value("table", TableName::Kind::table)
      .value("function", TableName::Kind::function)
      .value("file", TableName::Kind::file);
  nb::class_<TableName>(module, "TableName")
      .def_ro("kind", &TableName::kind)
      .def_ro("catalog", &TableName::catalog)
      .def_ro("schema", &TableName::schema)
      .def_ro("name", &TableName::name);
  nb::class_<Statement>(module, "Statement")
      .def_static("parse", &Statement::parse)
      .def_static("parse_script", &Statement::parse_script)
      .def("kind", &Statement::kind)
      .def("sql", &Statement::sql)
      .def("reads", &Statement::reads)
      .def("writes", &Statement::writes)
      .def("parameters", &Statement::parameters);
}

void bind_code(nb::module_& module) {
  module.def("use_python", [](const std::string& program) { use_python(program); });
  nb::class_<PythonCode>(module, "PythonCode")
      .def("__init__", [](PythonCode* self, std::string name, const nb::bytes& pickled) {
        new (self) PythonCode{std::move(name), std::string(pickled.c_str(), pickled.size())};
      });
  nb::class_<PythonFunction>(module, "PythonFunction")
      .def(nb::init<PythonCode, Texts, bool, std::string, bool, bool, bool>(), nb::arg("code"),
           nb::arg("parameters"), nb::arg("takes_more"), nb::arg("result"),
           nb::arg("is_vectorized"), nb::arg("takes_nulls"), nb::arg("has_side_effects"));
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);  // a program may end without closing its sessions
  const nb::object error = nb::steal(PyErr_NewException("scoter._native.Error", nullptr, nullptr));
  module.attr("Error") = error;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const duckdb::Exception& exception) {
          const std::string message = duckdb::ErrorData(exception).Message();
          const auto text =
              nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
          PyErr_SetObject(static_cast<PyObject*>(type), text.ptr());
        }
      },
      error.ptr());

  module.def("httpfs_path", [] { return httpfs_path().value_or("").string(); });
  module.def("extension_path", [] { return extension_path().string(); });

  nb::class_<Control>(module, "Control")
      .def(nb::init())
      .def("cancel", &Control::cancel)
      .def("progress", &Control::progress);
  bind_code(module);
  bind_frame(module);
  bind_statement(module);
  nb::class_<Session>(module, "Session")
      .def(
          "__init__",
          [](Session* self, const std::string& workers, const std::string& path,
             const Texts& plugins) {
            auto database = open(path);
            for (const auto& plugin : plugins) load_plugin(database, plugin);
            new (self) Session(database, workers);
          },
          Unlocked())
      .def("sql", sql, nb::arg(), nb::arg().none(), Unlocked())
      .def("create_function", &Session::create_function, Unlocked())
      .def("remove_function", &Session::remove_function, Unlocked())
      .def("table", &Session::table, Unlocked())
      .def("execute", execute)
      .def("execute_parsed", execute_parsed)
      .def("use_token", &Session::use_token)
      .def("read_parquet", read<&Session::read_parquet>)
      .def("read_csv", read<&Session::read_csv>)
      .def("read_json", read<&Session::read_json>)
      .def("from_arrow", from_arrow);
}

}  // namespace
}  // namespace scoter

// NOLINTNEXTLINE: nanobind's own macro
NB_MODULE(_native, module) { scoter::bind(module); }
