cmake_minimum_required(VERSION 3.25)
project(kernseal VERSION 0.1.0 LANGUAGES CXX)

include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

foreach(folder base proto sandbox attest evaluator pages worker server cli)
  add_subdirectory(${folder})
endforeach()
kernseal_data(kernels kernels)

enable_testing()
add_subdirectory(tests)
