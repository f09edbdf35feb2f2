kernseal_library(importer importer.cc python_child.cc USES evaluator)
