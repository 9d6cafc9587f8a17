set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(tree_reduction tree_reduction.cpp)
add_executable(forced_broadcast forced_broadcast.cpp)
add_executable(custom_operator custom_operator.cpp)
add_library(checksum_operators MODULE checksum_operators.cpp)

foreach(example tree_reduction forced_broadcast custom_operator checksum_operators)
  target_link_libraries(${example} PRIVATE scoter)
  reuse_precompiled_header(${example})
endforeach()
