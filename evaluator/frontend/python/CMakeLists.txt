kernseal_library(python_front_end
  interpreter_pool.cc ptx_assembly.cc python_front_end.cc
  USES toolchain nlohmann_json::nlohmann_json)
