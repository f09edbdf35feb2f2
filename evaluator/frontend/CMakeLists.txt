kernseal_library(frontend_common
  module_cache.cc recorder_process.cc
  USES launch_list sandbox secrets)

foreach(folder toolchain plan launcher python)
  add_subdirectory(${folder})
endforeach()

kernseal_library(frontend
  languages.cc registry.cc
  USES plan_front_end launcher_front_end python_front_end)
