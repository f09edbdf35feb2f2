kernseal_library(pages board_view.cc pages.cc verdict_view.cc USES base messages)
kernseal_data(pages templates)
