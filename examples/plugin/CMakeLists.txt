cmake_minimum_required(VERSION 3.28)
project(clicks CXX)
find_package(scoter REQUIRED)
add_library(clicks MODULE plugin.cpp paged_table.cpp previous_value.cpp smaller_side.cpp)
target_link_libraries(clicks PRIVATE scoter::scoter)
set_target_properties(clicks PROPERTIES UNITY_BUILD ON)  # reads DuckDB's headers once
