kernseal_library(importer brought_problems.cc importer.cc python_child.cc USES evaluator)
