// How Python code shows in a plan.
#pragma once

#include "scoter/python.hpp"

namespace scoter {

/// What every call of a Python function is bound to. A worker has it only if it may run such code.
constexpr const char* kPythonCall = "scoter_python";
/// Begins the name of a Custom node that runs it. No other operator's may.
constexpr std::string_view kPythonOperator = "python:";

/// Whether any operator of DuckDB's plan runs it.
bool calls_python(LogicalOperator& plan);

}  // namespace scoter
