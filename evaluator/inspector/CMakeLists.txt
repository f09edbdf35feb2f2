kernseal_library(inspector
  advice.cc counters.cc findings.cc inspector.cc source_lines.cc tool.cc
  USES device)
