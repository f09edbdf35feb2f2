kernseal_library(stream_order stream_order.cc USES launch_list)

kernseal_program(libexec/kernseal-recorder
  memory.cc recorder_main.cc recording.cc runtime_device.cc runtime_launch.cc runtime_memory.cc
  USES stream_order sandbox)
target_link_options(kernseal-recorder PRIVATE
  LINKER:--export-dynamic-symbol=cu* LINKER:--export-dynamic-symbol=__cuda*
  LINKER:--no-as-needed -lm LINKER:--as-needed)
kernseal_data(recorder include)
