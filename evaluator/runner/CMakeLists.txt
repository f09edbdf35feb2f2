kernseal_library(executor
  executor.cc library_host.cc schedule.cc
  USES launch_list sandbox)

kernseal_library(cpu_executor cpu_executor.cc USES executor emulator)
kernseal_library(gpu_executor
  cublas.cc gpu_executor.cc list_memory.cc step_streams.cc upload_watch.cc
  USES executor cuda_driver)

kernseal_program(libexec/kernseal-gpu-runner gpu_runner_main.cc solo_run.cc USES gpu_executor)
kernseal_program(libexec/kernseal-cpu-runner cpu_runner_main.cc USES cpu_executor)
kernseal_plugin(kernseal-library-runner library_runner.cc USES cpu_executor gpu_executor)
