kernseal_library(stream_order stream_order.cc USES launch_list)

# Objects, since nothing of ours calls the stand-ins, and a static library's would be left out.
add_library(stand_in_runtime OBJECT
  memory.cc recording.cc runtime_device.cc runtime_launch.cc runtime_memory.cc)
target_link_libraries(stand_in_runtime PUBLIC stream_order)

kernseal_program(libexec/kernseal-recorder
  launcher_recording.cc recorder_main.cc
  USES stand_in_runtime sandbox)
target_link_options(kernseal-recorder PRIVATE
  LINKER:--export-dynamic-symbol=cu* LINKER:--export-dynamic-symbol=__cuda*
  LINKER:--no-as-needed -lm LINKER:--as-needed)
kernseal_data(recorder include)

kernseal_plugin(kernseal-runtime extension_recording.cc USES stand_in_runtime)
