kernseal_library(launch_list encoding.cc launch_list.cc occupancy.cc relocation.cc tensor_map.cc
  USES base messages cuda_headers)
kernseal_library(plan diagnostics.cc plan_parser.cc plan_resolver.cc precompiled.cc ptx.cc USES launch_list syntax)
kernseal_program(libexec/kernseal-frontend frontend_main.cc memory_files.cc nvrtc.cc USES plan sandbox submission)
target_link_options(kernseal-frontend PRIVATE LINKER:--export-dynamic-symbol=fopen LINKER:--export-dynamic-symbol=remove)
kernseal_library(frontend audit.cc elf.cc host_compiler.cc launcher_front_end.cc module_cache.cc nvcc.cc
                 plan_front_end.cc recorder_process.cc setting.cc triton_front_end.cc workshop.cc
  USES plan sandbox secrets submission nlohmann_json::nlohmann_json)
kernseal_data(nvrtc include)
kernseal_data(triton ../../python/triton_front_end)
