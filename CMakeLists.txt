cmake_minimum_required(VERSION 3.25)
project(kernseal VERSION 0.1.0 LANGUAGES CXX)

include(scripts/cmake/options.cmake)
include(scripts/cmake/dependencies.cmake)
include(scripts/cmake/targets.cmake)

# Every library and program waits for this check of which folder uses which.
add_custom_target(layers
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}
          -P ${PROJECT_SOURCE_DIR}/scripts/cmake/layers.cmake
  COMMENT "Checking which folder uses which")

foreach(folder base proto sandbox evaluator server cli)
  add_subdirectory(${folder})
endforeach()
kernseal_data(kernels kernels)

enable_testing()
add_subdirectory(tests)
