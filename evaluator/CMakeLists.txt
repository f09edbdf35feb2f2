foreach(folder problem stats frontend recorder emulator cuda runner device judge)
  add_subdirectory(${folder})
endforeach()
