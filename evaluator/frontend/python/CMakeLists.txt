kernseal_library(python_front_end
  bare_extension.cc extension_compiler.cc extensions.cc interpreters.cc ptx_assembly.cc python_front_end.cc
  USES toolchain secrets nlohmann_json::nlohmann_json)
