kernseal_library(pages
  axis.cc board_view.cc differences_view.cc pages.cc problem_view.cc profile_view.cc
  progress_view.cc verdict_view.cc
  USES base messages sandbox)
kernseal_data(pages templates)
