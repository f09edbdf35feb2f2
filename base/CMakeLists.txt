# A program loads ICU only if it calls into text_file.cc. text.cc needs no more than a macro.
kernseal_library(base
  address.cc file.cc installation.cc log.cc text.cc text_file.cc
  USES absl::status absl::statusor absl::strings absl::str_format absl::time absl::synchronization
       ICU::uc Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(installation.cc PROPERTIES
  COMPILE_DEFINITIONS KERNSEAL_BUILD_CUDA_HOME="${KERNSEAL_CUDA_HOME}")

kernseal_library(secrets crypto.cc USES base OpenSSL::Crypto)
