kernseal_library(syntax expression.cc grammar.cc source_text.cc type_names.cc USES base)
kernseal_library(problem admission_file.cc cases.cc catalogue.cc digest.cc problem.cc profiles.cc rule.cc sample.cc
                 submission.cc toml_reader.cc
  USES syntax secrets messages nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
