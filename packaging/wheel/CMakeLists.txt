# The parts that only the wheel has. scripts/make_wheel.py builds this once for each Python.
cmake_minimum_required(VERSION 3.28)
project(scoter_wheel LANGUAGES C CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)
find_package(scoter CONFIG REQUIRED)

# From 3.12 on, one module fits all versions.
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ../../python/binding.cpp)
target_link_libraries(_native PRIVATE scoter::scoter)

add_library(scoter-exceptions SHARED exceptions.c)
target_link_libraries(scoter-exceptions PRIVATE ${CMAKE_DL_LIBS})
