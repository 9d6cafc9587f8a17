find_package(GTest CONFIG REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(scoter_tests ${test_sources} harness/simulation.cpp)
target_include_directories(scoter_tests PRIVATE . ../src)
target_include_directories(scoter_tests SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_link_libraries(scoter_tests
  PRIVATE scoter ArrowFlightSql::arrow_flight_sql_shared SQLite3::SQLite3 GTest::gmock GTest::gtest_main)
reuse_precompiled_header(scoter_tests)
set_target_properties(scoter_tests PROPERTIES UNITY_BUILD ON)

# `./dev bench projection` runs this.
add_executable(simulate ../benchmarks/simulate.cpp harness/simulation.cpp)
target_include_directories(simulate PRIVATE . ../src)
target_link_libraries(simulate PRIVATE scoter nlohmann_json::nlohmann_json)
reuse_precompiled_header(simulate)
set_target_properties(simulate PROPERTIES UNITY_BUILD ON)

add_duckdb_extension(other_extension NAME other SOURCES harness/other_extension.cpp)
reuse_precompiled_header(other_extension)

add_library(test_plugin MODULE harness/test_plugin.cpp)
target_link_libraries(test_plugin PRIVATE scoter)
reuse_precompiled_header(test_plugin)

add_library(stop_at_step MODULE harness/stop_at_step.cpp)
target_link_libraries(stop_at_step PRIVATE ${CMAKE_DL_LIBS})

# `./dev fuzz` builds this with Clang. Here it only has to compile.
add_library(decoder_fuzzer OBJECT fuzz/decoders.cpp)
target_include_directories(decoder_fuzzer PRIVATE ../src)
target_include_directories(decoder_fuzzer SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
target_link_libraries(decoder_fuzzer PRIVATE scoter)
reuse_precompiled_header(decoder_fuzzer)
