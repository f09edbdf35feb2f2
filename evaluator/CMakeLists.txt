foreach(folder problem stats frontend emulator cuda runner device judge)
  add_subdirectory(${folder})
endforeach()
