# Fails unless the output of the command SHOW holds each text in EXPECTED.

execute_process(COMMAND ${SHOW} OUTPUT_VARIABLE assembly COMMAND_ERROR_IS_FATAL ANY)
foreach(instruction IN LISTS EXPECTED)
  string(FIND "${assembly}" ${instruction} position)
  if(position LESS 0)
    message(SEND_ERROR "the assembly has no ${instruction}")
  endif()
endforeach()
