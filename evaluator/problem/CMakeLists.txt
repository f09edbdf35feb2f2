# What a confined front end needs too, for plans.
kernseal_library(syntax
  expression.cc grammar.cc source_text.cc type_names.cc
  USES base)

kernseal_library(submission
  compiler_options.cc submission.cc
  USES base messages)

kernseal_library(problem
  admission_file.cc cases.cc catalogue.cc digest.cc interface.cc launcher_text.cc
  optional_tables.cc pieces.cc problem.cc problem_toml.cc profiles.cc rule.cc sample.cc toml_reader.cc
  USES syntax secrets submission nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
