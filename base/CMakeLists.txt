kernseal_library(base address.cc file.cc installation.cc log.cc text.cc
  USES absl::status absl::statusor absl::strings absl::str_format absl::time absl::synchronization Threads::Threads
       ${CMAKE_DL_LIBS})
set_source_files_properties(installation.cc PROPERTIES COMPILE_DEFINITIONS KERNSEAL_BUILD_CUDA_HOME="${KERNSEAL_CUDA_HOME}")
kernseal_library(secrets crypto.cc USES base OpenSSL::Crypto)
