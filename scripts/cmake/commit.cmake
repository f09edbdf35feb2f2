# Writes the present commit into the header OUT, on every build. The file changes only if that has.
execute_process(COMMAND git --git-dir=${ROOT}/.git rev-parse --short=12 HEAD
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUT} CONTENT "#define KERNSEAL_COMMIT \"${commit}\"\n")
