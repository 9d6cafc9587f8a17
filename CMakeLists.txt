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
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
# GCC 14 reports reads past the end of a moved std::string where there are none.
add_compile_options(-Wno-array-bounds)

include(cmake/DuckDB.cmake)
find_package(ArrowFlight CONFIG REQUIRED)
find_path(BOOST_INCLUDE_DIR boost/pfr/core.hpp REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "src/extension/entry.cpp$")
add_library(scoter SHARED ${sources})
target_include_directories(scoter PUBLIC include PRIVATE src)
target_include_directories(scoter SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_link_libraries(scoter
  PUBLIC duckdb
  PRIVATE ArrowFlight::arrow_flight_shared gRPC::grpc++ OpenSSL::Crypto spdlog::spdlog
          ${CMAKE_DL_LIBS})
target_link_options(scoter PRIVATE -Wl,--no-undefined -Wl,--as-needed)
target_precompile_headers(scoter PRIVATE src/plan/duckdb.hpp)
set_source_files_properties(src/plan/version.cpp PROPERTIES
  COMPILE_DEFINITIONS SCOTER_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

add_duckdb_extension(scoter_extension NAME scoter SOURCES src/extension/entry.cpp)
target_include_directories(scoter_extension PRIVATE src)
target_link_libraries(scoter_extension PRIVATE scoter)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(scoter_command ${command_sources})
set_target_properties(scoter_command PROPERTIES OUTPUT_NAME scoter)
target_link_libraries(scoter_command PRIVATE scoter CLI11::CLI11)

add_custom_target(product DEPENDS scoter_command scoter_extension)

option(SCOTER_TESTS "Build the tests" ON)
if(SCOTER_TESTS)
  add_subdirectory(tests)
endif()
