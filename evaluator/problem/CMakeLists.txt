# What a confined front end needs too, for plans.
kernseal_library(syntax
  expression.cc grammar.cc source_text.cc type_names.cc
  USES base)

kernseal_library(submission
  architecture.cc compiler_options.cc submission.cc sweeps.cc
  USES base messages syntax)

file(READ operators.txt listed_operators)
file(CONFIGURE OUTPUT operators.inc CONTENT "R\"list(@listed_operators@)list\"" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS operators.txt)
kernseal_library(operators operators.cc USES base messages)
target_include_directories(operators PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

kernseal_library(problem
  admission_file.cc cases.cc catalogue.cc declarations.cc demands.cc digest.cc domain.cc
  given_inputs.cc input_changes.cc interface.cc launcher_text.cc missed_elements.cc
  optional_tables.cc pieces.cc problem.cc problem_source.cc problem_toml.cc profiles.cc rule.cc
  sample.cc stress.cc stress_cases.cc toml_reader.cc
  USES operators syntax secrets submission nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
