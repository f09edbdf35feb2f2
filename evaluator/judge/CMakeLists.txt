kernseal_library(evaluator
  admission.cc bare_player.cc bare_turns.cc calibration.cc compile.cc compile_only.cc evaluation.cc
  evaluator.cc failed_turn.cc feedback.cc hidden_cases.cc inspection.cc judge.cc miss.cc open.cc
  own_work.cc protocol.cc recurrence.cc series.cc series_player.cc shared_device.cc
  speed_of_light.cc strength.cc stress_launches.cc timing.cc trials.cc trusted_check.cc tuning.cc
  untimed_checks.cc verdict.cc winners.cc witness.cc wrong_set.cc
  USES device frontend inspector oracle stats)
