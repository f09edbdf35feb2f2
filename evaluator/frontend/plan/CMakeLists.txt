kernseal_library(plan
  diagnostics.cc plan_parser.cc plan_resolver.cc
  USES compiler_output)

kernseal_library(plan_front_end
  compiler_processes.cc plan_front_end.cc ptx_source.cc
  USES plan toolchain)

kernseal_program(libexec/kernseal-frontend
  frontend_main.cc memory_files.cc
  USES plan nvrtc sandbox)
target_link_options(kernseal-frontend PRIVATE
  LINKER:--export-dynamic-symbol=fopen LINKER:--export-dynamic-symbol=remove)
