add_executable(backsweep_command
  advantages.c annotate.c audit.c average.c check.c draw.c episodes.c evaluate.c explain.c handover.c
  input.c interrupt.c learn.c main.c options.c output.c problem.c proven_values.c returns.c
  simulate.c solve.c terminal.c)
target_link_libraries(backsweep_command PRIVATE backsweep_files backsweep::backsweep_static)
set_target_properties(backsweep_command PROPERTIES
  OUTPUT_NAME backsweep RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(SKBUILD)
  install(TARGETS backsweep_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS backsweep_command RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
endif()
