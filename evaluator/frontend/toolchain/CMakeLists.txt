# What a confined front end needs too, so it has no hashes and starts no process.
kernseal_library(compiler_output
  compiler_log.cc precompiled.cc ptx.cc ptxas_errors.cc
  USES launch_list syntax)

kernseal_library(nvrtc
  nvrtc.cc
  USES compiler_output submission)
kernseal_data(nvrtc include)

kernseal_library(toolchain
  audit.cc compiler_sandbox.cc disassembler.cc elf.cc gcc.cc host_compiler.cc nvcc.cc
  USES compiler_output frontend_common submission)
