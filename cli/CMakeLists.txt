kernseal_library(reports problem_text.cc report.cc slowdown.cc terminal.cc USES base messages operators submission)

kernseal_program(bin/kernseal
  boards.cc brought_problem.cc cheats.cc client.cc completion.cc configuration.cc doctor.cc eval.cc
  evaluation_options.cc import.cc included_headers.cc machine.cc main.cc output_files.cc problems.cc receipts.cc
  replay.cc review/list.cc review/report.cc review/review.cc review/revisions.cc review/tree.cc serve.cc
  service_options.cc source_folder.cc sources.cc store_commands.cc submission.cc submitter.cc
  tensor_files.cc
  USES reports importer server worker CLI11::CLI11)
set_source_files_properties(completion.cc evaluation_options.cc main.cc service_options.cc
                            PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(kernseal evaluator_python kernseal-confine kernseal-frontend kernseal-recorder
                 kernseal-cpu-runner kernseal-gpu-runner kernseal-forks kernseal-library-runner
                 kernseal-runtime)

kernseal_data(pack_template pack_template)
kernseal_data(demo demo)
