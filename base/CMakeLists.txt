# A program loads ICU only if it calls into text_file.cc. text.cc needs no more than a macro.
kernseal_library(base
  address.cc file.cc installation.cc log.cc text.cc text_file.cc
  USES absl::status absl::statusor absl::strings absl::str_format absl::time absl::synchronization
       ICU::uc Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(text_file.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(installation.cc PROPERTIES
  COMPILE_DEFINITIONS KERNSEAL_BUILD_CUDA_HOME="${KERNSEAL_CUDA_HOME}")

kernseal_library(secrets crypto.cc USES base OpenSSL::Crypto)

# Apart from the rest, so that a new commit links only the programs that name it.
set(commit_header ${CMAKE_CURRENT_BINARY_DIR}/commit.h)
add_custom_target(commit BYPRODUCTS ${commit_header}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUT=${commit_header}
          -P ${PROJECT_SOURCE_DIR}/scripts/cmake/commit.cmake
  COMMENT "Finding the commit")
kernseal_library(version version.cc)
add_dependencies(version commit)
target_include_directories(version PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(version PRIVATE KERNSEAL_VERSION="${PROJECT_VERSION}")
