kernseal_library(device
  backend_device.cc card_lock.cc case_memory.cc cpu_backend.cc gpu_backend.cc gpu_buffers.cc
  gpu_gate.cc gpu_survey.cc hosts.cc judge_kernels.cc library_cache.cc library_runners.cc nvml.cc
  pytorch.cc pytorch_setting.cc runner_connection.cc runner_pool.cc side_runner.cc
  witness_clock.cc
  USES problem sandbox emulator cuda_driver)

kernseal_data(judge kernels)
kernseal_data(data_type.h ../problem/data_type.h)
kernseal_data(change.h ../problem/change.h)
