kernseal_library(evaluator
  admission.cc evaluator.cc feedback.cc judge.cc open.cc referee.cc timing.cc trial.cc witness.cc
  wrong_set.cc
  USES device frontend oracle stats)
