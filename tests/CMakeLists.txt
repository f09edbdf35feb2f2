# clang-tidy looks for its settings beside each batch of files, and those lie in the build folder.
configure_file(.clang-tidy .clang-tidy COPYONLY)

kernseal_library(fuzz_targets fuzz/library_step.cc fuzz/targets.cc USES attest executor frontend problem)
if(KERNSEAL_FUZZ)
  foreach(target plan problem launch_list library_step receipt)
    kernseal_program(bin/fuzz-${target} fuzz/fuzzer.cc USES fuzz_targets -fsanitize=fuzzer)
    target_compile_definitions(fuzz-${target} PRIVATE KERNSEAL_FUZZ_TARGET="${target}")
  endforeach()
  return()
endif()
# Compiled here too, so that it is linted and cannot rot.
add_library(fuzzer OBJECT fuzz/fuzzer.cc)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_compile_definitions(fuzzer PRIVATE KERNSEAL_FUZZ_TARGET="plan")

find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
kernseal_data(test_packs packs)
kernseal_data(test_answers answers)
kernseal_data(test_kernels kernels)
kernseal_data(test_triton_kernels triton/kernels)
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")

kernseal_library(rig support/rig.cc USES evaluator GTest::gmock)
# These run in two test programs: under emulation, and on a GPU.
add_library(device_tests OBJECT
  device/defences_test.cc device/oracle_test.cc device/protocol_test.cc device/stress_test.cc)
target_link_libraries(device_tests PUBLIC rig)

add_library(mock_driver MODULE support/mock_driver.cc support/mock_driver_rest.cc)
target_link_libraries(mock_driver PRIVATE launch_list)
set_target_properties(mock_driver PROPERTIES
  UNITY_BUILD OFF LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
kernseal_program(bin/kernseal-unit-tests
  support/postgres.cc support/scripted_device.cc unit/main.cc
  unit/feedback_test.cc unit/hidden_cases_test.cc unit/judge_test.cc unit/own_work_test.cc
  unit/bare_turns_test.cc unit/stress_timing_test.cc unit/timing_test.cc unit/turn_test.cc unit/statistics_test.cc
  unit/architectures_test.cc unit/card_lock_test.cc unit/other_cards_test.cc unit/runner_pool_test.cc unit/tuning_test.cc
  unit/domain_test.cc unit/front_end_test.cc unit/graph_test.cc unit/launch_list_test.cc
  unit/library_step_test.cc unit/plan_test.cc unit/problem_test.cc unit/property_test.cc
  unit/held_up_turns_test.cc unit/inspector_test.cc unit/match_test.cc
  unit/slowdown_test.cc unit/text_test.cc unit/lottery_test.cc unit/queue_test.cc unit/service_test.cc
  USES device_tests fuzz_targets gpu_executor reports service stream_order ${RAPIDCHECK})
add_dependencies(kernseal-unit-tests kernseal mock_driver)

kernseal_program(libexec/kernseal-sandbox-subject sandbox/subject_main.cc USES sandbox)
kernseal_program(bin/kernseal-sandbox-tests
  sandbox/fork_server_test.cc sandbox/sandbox_test.cc sandbox/watch_test.cc
  USES sandbox GTest::gmock)
add_dependencies(kernseal-sandbox-tests kernseal-confine kernseal-forks kernseal-sandbox-subject)

kernseal_program(libexec/kernseal-leaky-runner gpu/leaky_runner_main.cc USES gpu_executor)
kernseal_program(bin/kernseal-gpu-tests
  gpu/forgery_test.cc gpu/import_test.cc gpu/inspection_test.cc gpu/library_test.cc gpu/main.cc gpu/service_test.cc
  gpu/timing_test.cc gpu/triton_test.cc
  USES device_tests)
add_dependencies(kernseal-gpu-tests kernseal kernseal-leaky-runner)

kernseal_program(bin/kernseal-record bench/record_main.cc USES evaluator)
add_dependencies(kernseal-record kernseal)
