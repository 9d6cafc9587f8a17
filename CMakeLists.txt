cmake_minimum_required(VERSION 3.28)
project(scoter VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# The library finds the command and the extension relative to itself, so keep bin/ beside lib/.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition -pthread)

# pip says nothing of the conda environment that it runs in.
if(SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix, end='')"
    OUTPUT_VARIABLE environment)
  list(APPEND CMAKE_PREFIX_PATH ${environment})
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
include(cmake/DuckDB.cmake)
find_package(ArrowFlightSql CONFIG REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/pfr/core.hpp REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
find_path(MARIADB_INCLUDE_DIR mariadb_version.h PATH_SUFFIXES mariadb REQUIRED)
find_library(MARIADB_LIBRARY mariadb PATH_SUFFIXES mariadb REQUIRED)

include(cmake/CompileTime.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "src/extension/entry.cpp$")
add_library(scoter SHARED ${sources})
add_library(scoter::scoter ALIAS scoter)
target_include_directories(scoter PUBLIC include PRIVATE src)
target_include_directories(scoter SYSTEM PRIVATE ${BOOST_INCLUDE_DIR} ${MARIADB_INCLUDE_DIR})
target_link_libraries(scoter
  PUBLIC duckdb pthread  # a library of its own before glibc 2.34
  PRIVATE ArrowFlight::arrow_flight_shared gRPC::grpc++ absl::strings OpenSSL::SSL spdlog::spdlog prometheus-cpp::core
          nlohmann_json::nlohmann_json ArrowFlightSql::arrow_flight_sql_shared
          PostgreSQL::PostgreSQL SQLite3::SQLite3 ${MARIADB_LIBRARY} ${CMAKE_DL_LIBS})
get_filename_component(mariadb_folder ${MARIADB_LIBRARY} DIRECTORY)
target_link_options(scoter INTERFACE -Wl,-rpath-link,${mariadb_folder})
target_link_options(scoter PRIVATE -Wl,--no-undefined -Wl,--as-needed)
compile_by_folder(scoter)
set_source_files_properties(src/sources/files/formats/json_format.cpp src/service/recursion.cpp
  PROPERTIES COMPILE_OPTIONS "${DUCKDB_JSON_FLAGS}")
# DuckDB's cache moves an entry before it sets one of its fields.
set_source_files_properties(src/sources/files/read/file_cache.cpp
  PROPERTIES COMPILE_OPTIONS -Wno-maybe-uninitialized)
# Every value of a shuffle or a scan passes these loops, which this vectorizes. Arrow needs SSE 4.2 too.
set_source_files_properties(src/execution/exchange/page_codec.cpp src/plan/key_set.cpp src/plan/plain_keys.cpp
  src/sources/files/parquet/column_filter.cpp src/sources/files/parquet/flat_column.cpp
  src/sources/files/parquet/runs.cpp src/sources/files/parquet/snappy_lanes.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-msse4.2" SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(src/base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS SCOTER_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

add_duckdb_extension(scoter_extension NAME scoter SOURCES src/extension/entry.cpp)
target_include_directories(scoter_extension PRIVATE src)
target_link_libraries(scoter_extension PRIVATE scoter)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(scoter_command ${command_sources})
set_target_properties(scoter_command PROPERTIES OUTPUT_NAME scoter)
target_link_libraries(scoter_command PRIVATE scoter CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
compile_by_folder(scoter_command)

# Each of these becomes a string, for #include "NAME.inc".
foreach(path examples/demo.sql src/session/page/page.html src/session/page/page.css src/session/page/page.js)
  file(READ ${path} text)
  cmake_path(GET path FILENAME name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(CONFIGURE OUTPUT generated/${name}.inc CONTENT "R\"text(@text@)text\"" @ONLY)
endforeach()
set_source_files_properties(src/session/page/page.cpp PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
target_include_directories(scoter_command PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_subdirectory(python)

add_custom_target(product DEPENDS scoter_command scoter_extension scoter_python)

include(cmake/Install.cmake)

option(SCOTER_TESTS "Build the tests and the examples" ON)
if(SCOTER_TESTS)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
