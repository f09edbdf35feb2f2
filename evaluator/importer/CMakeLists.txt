kernseal_library(importer importer.cc USES evaluator)
